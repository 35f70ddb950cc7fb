"""--keep-going and --suppressions: the program goes on, and the run says what that cost."""

import signal
from pathlib import Path

import pytest
from harness import FOUND, SHARED, assert_overrun, assert_stale_read

TRANSPARENCY = Path(__file__).parents[1] / "transparency" / "programs"


def kinds_and_counts(outcome):
    assert outcome.status == FOUND
    return [(finding["kind"], finding["count"]) for finding in outcome.findings]


@pytest.fixture
def suppressing(checked, tmp_path):
    def run(rules, *command):
        (tmp_path / "known.supp").write_text(rules)
        return checked(*command, options="--suppressions known.supp")

    return run


def test_failure_after_a_suppressed_use_after_free_is_explained(mistakes, suppressing):
    def is_explained(rules, *command):
        return "a suppressed use after free may be why" in suppressing(rules, *command).stderr

    failing = ("sh", "-c", f"{mistakes} repeated; false")
    assert is_explained("*:main", *failing)
    assert not is_explained("*:main", mistakes, "repeated")
    assert not is_explained("heap-buffer-overflow:main", *failing)


def test_first_finding_stops_the_program_by_default(mistakes, checked):
    outcome = checked(mistakes, "repeated")
    assert (kinds_and_counts(outcome), outcome.stdout) == ([("heap-buffer-overflow", 1)], "")


def test_each_finding_is_reported_once_with_a_count(backend, mistakes, checked):
    outcome = checked(mistakes, "repeated", options=f"--keep-going --guard-backend {backend}")
    assert kinds_and_counts(outcome) == [("heap-buffer-overflow", 5), ("heap-use-after-free", 3)]
    assert_overrun(outcome.findings[0])
    assert_stale_read(outcome.findings[1])
    assert (outcome.stdout, outcome.coverage["scratch_pages"]) == ("done\n", 8)
    assert outcome.stderr.count("[heap-buffer-overflow]") == 1


def test_same_kind_at_another_place_is_another_finding(mistakes, checked):
    outcome = checked(mistakes, "two_sites", options="--keep-going")
    assert kinds_and_counts(outcome) == [("heap-buffer-overflow", 1)] * 2


def test_same_finding_in_several_processes_is_counted_once(mistakes, checked):
    outcome = checked("sh", "-c", 'for i in 1 2 3; do "$0" overrun; done', mistakes)
    assert kinds_and_counts(outcome) == [("heap-buffer-overflow", 3)]


@pytest.mark.parametrize("guard", ["all", "none"])
def test_program_survives_wrong_calls_and_their_damage_is_not_news(guard, mistakes, checked):
    outcome = checked(mistakes, "wrong_calls", options=f"--keep-going --guard {guard}")
    expected = [("heap-buffer-overflow", 4), ("bad-free", 1), ("double-free", 1)]
    assert (kinds_and_counts(outcome), outcome.stdout) == (expected, "done\n")


def test_crash_stops_the_program_all_the_same(mistakes, checked):
    outcome = checked(mistakes, "overrun_then_crash", options="--keep-going")
    expected = [("heap-buffer-overflow", 1), ("null-dereference", 1)]
    assert (kinds_and_counts(outcome), outcome.stdout) == (expected, "")


@pytest.mark.parametrize(
    "pattern", ["overrun_block", "scenario_repeated", "block_to_overrun", "planted.h", "/mistakes$"]
)
def test_rule_matches_any_frame_but_only_its_own_kind(pattern, mistakes, suppressing):
    rule = f"heap-buffer-overflow:{pattern}"
    outcome = suppressing(rule, mistakes, "repeated")
    assert_stale_read(outcome.only_finding())
    assert outcome.report["suppressed"] == {rule: 5}


def test_offered_line_suppresses_that_finding(mistakes, checked, suppressing):
    first = checked(mistakes, "overrun")
    rule = first.only_finding()["suppression"]
    assert rule in first.stderr
    outcome = suppressing(rule, mistakes, "overrun")
    outcome.assert_clean()
    assert outcome.coverage["scratch_pages"] == 1
    assert "1 suppressed" in outcome.stderr


def test_unused_rule_is_named(mistakes, suppressing):
    outcome = suppressing("double-free:nowhere", mistakes, "overrun")
    assert_overrun(outcome.only_finding())
    assert "unused suppression: double-free:nowhere" in outcome.stderr


def test_sanitizer_files_are_read_as_they_are(mistakes, suppressing):
    rules = "# Known.\nleak:libfontconfig\ninterceptor_name:strcpy\n"
    assert suppressing(rules, mistakes, "wrong_calls").only_finding()["kind"] == "bad-free"


def test_suppressed_crash_still_ends_the_program(mistakes, suppressing):
    outcome = suppressing("*:main", mistakes, "overrun_then_crash")
    assert (outcome.status, outcome.findings) == (-signal.SIGSEGV, [])


def test_vendors_bug_is_suppressed_and_ones_own_still_shows(build, suppressing):
    vendor = build(TRANSPARENCY / "plugin.c", *SHARED, name="libvendor.so")
    host = build(TRANSPARENCY / "host.c")
    outcome = suppressing("*:libvendor.so", host, "vendor_bug_then_own", vendor)
    assert_stale_read(outcome.only_finding())
    assert outcome.report["suppressed"] == {"*:libvendor.so": 1}
