from pathlib import Path

from harness import assert_marked, lines_in, lines_matching

TARGETS = Path(__file__).with_name("targets.cpp")
ALWAYS = "--fail-allocations 100"


def test_crash_names_the_allocation_that_failed(build, twins):
    finding = twins(build(TARGETS), "unchecked_malloc", options=ALWAYS).only_finding()
    assert finding["kind"] == "null-dereference"
    assert_marked(finding, TARGETS, roles=("error", "failed_allocation"))


def test_new_throws_and_an_abort_names_it(build, twins):
    outcome = twins(build(TARGETS), "uncaught_bad_alloc", options=ALWAYS)
    (line,) = lines_matching(TARGETS, "<- thrown")
    assert outcome.status < 0
    (finding,) = outcome.findings
    assert lines_in(finding["stacks"]["failed_allocation"], TARGETS)[0] == line


def test_the_seed_decides_which_fail(build, checked):
    first, again, other = (
        checked(build(TARGETS), "print_failures", options=f"--fail-allocations 25 --seed {seed}")
        for seed in (1, 1, 2)
    )
    assert first.stdout == again.stdout != other.stdout
    assert 25 < first.stdout.count("x") < 75


def test_other_peoples_allocations_never_fail(checked):
    checked("sh", "-c", "echo done | sort", options=ALWAYS).assert_clean()
