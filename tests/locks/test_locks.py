import shutil
from pathlib import Path

import pytest
from harness import OPTIMISED, assert_marked, lines_in, lines_matching, names_in

MISTAKES = Path(__file__).with_name("mistakes.c")
CORRECT = Path(__file__).with_name("correct.c")
# The kind, and whether the program reaches its end.
EXPECTED = {
    "unlock_by_another_thread": ("unlock-not-held", True),
    "unlock_rwlock_twice": ("unlock-not-held", True),
    "wait_without_mutex": ("unlock-not-held", True),
    "upgrade_read_lock": ("relock", False),
    "read_under_write_lock": ("relock", True),
    "spin_twice": ("relock", False),
    "destroy_c11_mutex": ("destroy-held-lock", True),
    "free_read_locked": ("free-held-lock", True),
    "cancelled_in_wait": ("exit-holding-lock", True),
    "kept_by_detached_thread": ("exit-holding-lock", True),
    "ring_of_100": ("lock-order-inversion", True),
    "enough_threads_at_last": ("lock-order-inversion", True),
    "gate_is_only_read": ("lock-order-inversion", True),
    "join_while_holding": ("deadlock", False),
    "three_diners": ("deadlock", False),
    "left_behind_by_fork": ("deadlock", True),
}


@pytest.mark.sample("all")
@pytest.mark.parametrize("scenario", names_in(MISTAKES, "SCENARIO"))
def test_mistake_is_found_at_its_lines(scenario, build, twins):
    outcome = twins(build(MISTAKES), scenario)
    finding = outcome.only_finding()
    assert (finding["kind"], outcome.stdout == "done\n") == EXPECTED[scenario]
    if scenario != "join_while_holding":  # Either thread may be the one to notice.
        label = "ring_of_100" if scenario == "enough_threads_at_last" else scenario
        assert_marked(finding, MISTAKES, label=label, roles=("error", "held", "allocated"))
    else:
        assert "awaits the end of thread 2" in finding["message"]


def test_cycle_is_a_note_until_it_has_enough_threads(build, checked):
    harmless = checked(build(MISTAKES), "enough_threads_at_last", "--fixed")
    assert "(1 cycle), but by too few threads" in harmless.stderr
    outcome = checked(build(MISTAKES), "enough_threads_at_last")
    assert "too few threads" not in outcome.stderr
    stacks = outcome.only_finding()["stacks"]
    assert {"held", "held_2", "held_3", "held_4"} <= set(stacks)


def test_deadlock_says_who_holds_and_awaits_what_even_with_keep_going(build, checked):
    finding = checked(build(MISTAKES), "three_diners", options="--keep-going").only_finding()
    for thread in ("the main thread", "thread 2", "thread 3"):
        assert f"{thread} holds mutex" in finding["message"]
    assert {"held", "held_2", "held_3", "wanted_2", "wanted_3"} <= set(finding["stacks"])


@pytest.mark.parametrize("scenario", names_in(CORRECT, "SCENARIO"))
def test_correct_use_is_clean(scenario, build, checked):
    outcome = checked(build(CORRECT, *OPTIMISED), scenario, options="--leaks off")
    outcome.assert_clean()
    assert "too few threads" not in outcome.stderr  # With more, these would be no cycles either.


@pytest.mark.parametrize("seed", range(3))
def test_hostile_schedule_does_not_hang_a_spin_wait(seed, build, checked):
    options = f"--fuzz-schedule --seed {seed}"
    checked(build(CORRECT, *OPTIMISED), "spin_waits", options=options).assert_clean()


def test_cpp_inversion_reaches_the_users_lines(build, twins):
    source = Path(__file__).with_name("standard_library.cpp")
    finding = twins(build(source, "-std=c++17")).only_finding()
    assert finding["kind"] == "lock-order-inversion"
    for name, role in {"error": "error", "wanted_2": "error", "held": "held"}.items():
        assert lines_in(finding["stacks"][name], source)[0] in lines_matching(source, f"<- {role}")


@pytest.mark.parametrize("folder", ["node_modules", "site-packages"])
def test_others_misuse_is_left_out_unless_named_as_mine(folder, build, checked, tmp_path):
    (tmp_path / folder).mkdir()
    program = shutil.copy(build(MISTAKES), tmp_path / folder)
    outcome = checked(program, "wait_without_mutex")
    outcome.assert_clean()
    assert "not yours was left out" in outcome.stderr
    mine = checked(program, "wait_without_mutex", options=f"--mine {folder}")
    assert mine.only_finding()["kind"] == "unlock-not-held"
