"""However the program goes on after its mistake, the run has the finding."""

from pathlib import Path

import pytest
from harness import GUARDS_ALONE

PROGRAMS = Path(__file__).with_name("programs")
WAYS_OUT = PROGRAMS / "ways_out.c"


@pytest.mark.parametrize(
    ("how", "kind"),
    [
        ("assert", "heap-buffer-overflow"),
        ("exec", "heap-buffer-overflow"),
        ("quick_exit", "heap-buffer-overflow"),
        ("handler_aborts", "null-dereference"),
        ("handler_has_no_stack", "stack-overflow"),
        ("system_call", "heap-use-after-free"),
        ("exec_argument", "heap-use-after-free"),
    ],
)
def test_mistake_is_found(how, kind, build, twins):
    assert twins(build(WAYS_OUT), how).only_finding()["kind"] == kind


def test_child_that_can_open_no_descriptor_is_still_protected(build, twins, kernel_lacks):
    if kernel_lacks("markers") and not kernel_lacks("move"):
        pytest.skip("this kernel has nothing to take over from the move backend")
    finding = twins(build(WAYS_OUT), "child_without_descriptors").only_finding()
    assert finding["kind"] == "heap-use-after-free"


def test_suppression_does_not_cover_another_kind_at_the_same_place(build, twins, tmp_path):
    (tmp_path / "known.supp").write_text("heap-buffer-overflow:^first_byte$\n")
    outcome = twins(build(WAYS_OUT), "two_kinds_at_one_place", options="--suppressions known.supp")
    assert outcome.only_finding()["kind"] == "heap-use-after-free"


def test_program_may_empty_its_temporary_directory(build, checked, tmp_path):
    (tmp_path / "scratch").mkdir()
    script = 'rm -r "$TMPDIR"/*; "$0" assert; true'
    outcome = checked("sh", "-c", script, build(WAYS_OUT), env={"TMPDIR": tmp_path / "scratch"})
    assert outcome.only_finding()["kind"] == "heap-buffer-overflow"


def test_memory_of_sizes_that_go_out_of_use_is_given_back(build, checked):
    outcome = checked(build(PROGRAMS / "phases.c"), options="--guard auto")
    assert int(outcome.stdout) < 2 * 30 + 100


@pytest.fixture
def idle_slots(build, checked):
    def run(scenario):
        program = build(PROGRAMS / "idle_slots.c")
        outcome = checked(program, scenario, options=f"--guard auto {GUARDS_ALONE} --leaks off")
        assert (outcome.findings, outcome.status) == ([], 0)
        return map(int, outcome.stdout.split())

    return run


def test_idle_slots_are_each_reused_once_and_in_order(idle_slots):
    percent_in_order, added_mb = idle_slots("second_burst")
    assert percent_in_order > 80
    assert added_mb < 25  # of about 80


def test_pages_of_idle_slots_are_given_back_and_stay_so(idle_slots):
    added_by_other_size, added_by_small_bursts = idle_slots("other_size")
    assert added_by_other_size < 35  # of about 70
    assert added_by_small_bursts < 20
