"""Which blocks get guard pages, where those are, and what the coverage then says."""

from pathlib import Path

import pytest
from harness import GUARDS_ALONE, assert_marked, assert_overrun, facts, rerun

MISTAKES = Path(__file__).with_name("programs") / "mistakes.c"
MANY = [48] * 2000


@pytest.mark.sample("all")
@pytest.mark.parametrize(("side", "mark"), [("after", ">"), ("before", "<")])
def test_every_size_is_guarded_on_the_chosen_side(side, mark, backend, guard_map):
    sizes = (16, 48, 4080, 4112, 70_000, 3_000_000)
    outcome = guard_map(*sizes, options=f"--guard-backend {backend} --guard-side {side}")
    assert outcome.stdout == mark * len(sizes)
    assert outcome.coverage["guarded"] == outcome.coverage["allocations"] >= len(sizes)


@pytest.mark.parametrize(
    ("align", "expected"), [(1, ">>>>>"), (4, ".>>>>"), (16, "...>>"), (64, "....>")]
)
def test_blocks_meet_their_guard_as_closely_as_alignment_allows(align, expected, guard_map):
    assert guard_map(7, 12, 24, 48, 128, options=f"--align {align}").stdout == expected


def test_guard_none_guards_nothing(guard_map):
    outcome = guard_map(16, 48, 4096, options="--guard none")
    assert outcome.stdout == "..."
    assert (outcome.coverage["guarded"], outcome.coverage["backend"]) == (0, "none")
    assert outcome.coverage["allocations"] >= 3


def test_guard_size_bounds_are_inclusive(guard_map):
    outcome = guard_map(31, 32, 48, 64, 65, options="--align 1 --guard-size 32:64")
    assert outcome.stdout == ".>>>."
    assert (outcome.coverage["guarded"], outcome.coverage["unguarded"]["not-chosen"]) == (3, 2)


@pytest.mark.parametrize(
    ("glob", "expected"),
    [("libpart.so", ".>"), ("libp*", ".>"), ("*/guard_map", ">."), ("libother*", "..")],
)
def test_guard_module_chooses_by_who_allocates(glob, expected, guard_map):
    assert guard_map("48", "+48", options=f"--guard-module '{glob}'").stdout == expected


@pytest.mark.parametrize(("rate", "fewest", "most"), [(0, 0, 0), (25, 400, 600), (100, 2000, 2000)])
def test_guard_rate_is_the_share_guarded(rate, fewest, most, guard_map):
    outcome = guard_map(*MANY, options=f"--guard-rate {rate} --seed 1")
    guarded = outcome.stdout.count(">")
    assert fewest <= guarded <= most
    assert outcome.coverage["guarded"] == guarded
    assert outcome.coverage["unguarded"].get("not-chosen", 0) == len(MANY) - guarded


@pytest.mark.parametrize("options", ["--guard-rate 50", "--guard auto"])
def test_same_seed_makes_the_same_choice(options, guard_map):
    first, again, other = (
        guard_map(*MANY, options=f"{options} --seed {seed}").stdout for seed in (7, 7, 8)
    )
    assert first == again != other


def test_auto_guards_a_site_at_a_falling_rate_that_never_reaches_zero(guard_map):
    marks = guard_map(*MANY * 20, options="--guard auto --seed 1").stdout
    assert marks.startswith(">>")
    assert 0 < marks[10_000:].count(">") < 3000
    assert marks[:1000].count(">") > marks[-1000:].count(">")


def test_auto_guards_a_rare_site_however_busy_the_others_were(mistakes, checked):
    outcome = checked(mistakes, "rare_site_among_hot_ones", options="--guard auto")
    assert_overrun(outcome.only_finding())
    assert outcome.coverage["guarded"] < outcome.coverage["allocations"] / 10


@pytest.mark.parametrize("options", ["--guard auto", "--guard-rate 1", "--guard-size 100:200"])
def test_rerun_guards_a_hot_site_that_was_passed_over(options, mistakes, checked, tmp_path):
    arguments = ("hot_site_with_a_late_mistake", "two words", "it's $HOME")
    late = checked(mistakes, *arguments, options=f"{GUARDS_ALONE} {options}").only_finding()
    assert late["noticed_late"]
    exact = rerun(late, cwd=tmp_path).only_finding()
    assert facts(exact) == facts(late) == ("heap-buffer-overflow", 21, 21)
    assert_marked(exact, MISTAKES)
    assert exact["process"]["command"] == [str(mistakes), *arguments]


def test_rerun_overrides_the_settings_file(mistakes, checked, tmp_path):
    (tmp_path / "redzone.toml").write_text("guard = 'none'\nguard-side = 'before'\n")
    late = checked(mistakes, "overrun", options=GUARDS_ALONE).only_finding()
    assert_overrun(rerun(late, cwd=tmp_path).only_finding())


@pytest.mark.parametrize("options", ["", "--guard none"])
def test_new_memory_is_scribbled(options, mistakes, checked):
    checked(mistakes, "fill_patterns", options=options).assert_clean()


def test_freed_light_blocks_are_scribbled(mistakes, checked):
    options = f"{GUARDS_ALONE} --guard none"
    checked(mistakes, "read_freed_light_block", options=options).assert_clean()
