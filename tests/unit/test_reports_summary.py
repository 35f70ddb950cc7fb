import subprocess
import sys
from dataclasses import replace

import pytest

from redzone.model import Finding, Frame, Kind, Stack
from redzone.reports.summary import summary_text
from redzone.results import Coverage, Report, Unchecked

ALL_GUARDED = Coverage(1, 1204, 1204, "move")
FINDING = Finding(Kind.DOUBLE_FREE, "m", {"error": Stack((Frame("f", "/a.c", 3, "/a"),))})


@pytest.mark.parametrize(
    ("coverage", "checked"),
    [
        (ALL_GUARDED, "1,204 allocations in 1 process, all guarded (move backend)"),
        (Coverage(2, 0, 0, "move"), "0 allocations in 2 processes"),
        (
            Coverage(1, 1, 0, "none"),
            "1 allocation in 1 process, none guarded (guard pages are off)",
        ),
        (
            Coverage(1, 9, 4, "mprotect", {"memory-limit": 2, "mapping-limit": 3, "not-chosen": 0}),
            "9 allocations in 1 process, 4 guarded (mprotect backend); lighter checks on "
            "2 past --memory-limit, 3 past the kernel's vm.max_map_count",
        ),
        (
            Coverage(1, 2, 2, "move", scratch_pages=1),
            "2 allocations in 1 process, all guarded (move backend); "
            "gave up 1 guard page to keep going",
        ),
    ],
)
def test_one_line_says_how_much_was_checked(coverage, checked):
    assert summary_text(Report((), coverage)) == f"redzone: no findings; checked {checked}"


def test_a_run_that_checked_nothing_is_not_a_pass():
    coverage = Coverage(0, 0, 0, "move", unchecked=(Unchecked("./a\x1b", "it is static"),))
    assert summary_text(Report((), coverage)).splitlines() == [
        r"redzone: did not check ./a\x1b: it is static",
        "redzone: nothing was checked",
    ]


def test_findings_at_one_line_share_a_line_that_names_all_their_tests():
    elsewhere = replace(FINDING, stacks={"error": Stack((Frame("f", "/a.c", 4, "/a"),))})
    findings = (replace(FINDING, tests=("a",)), elsewhere, replace(FINDING, tests=("a", "b")))
    assert summary_text(Report(findings, ALL_GUARDED)).splitlines()[:-1] == [
        "redzone: double-free at /a.c:3 happened 2 times in tests a, b (2 findings)"
    ]


def test_details_come_before_the_closing_line():
    findings = (FINDING, replace(FINDING, count=1500))
    report = Report(findings, ALL_GUARDED, {"*:a": 2, "leak:b": 0}, ("a note",))
    *details, closing = summary_text(report).splitlines()
    assert details == [
        "redzone: double-free at /a.c:3 happened 1,501 times (2 findings)",
        "redzone: suppressed 2 times by *:a",
        "redzone: 1 unused suppression: leak:b",
        "redzone: a note",
    ]
    assert closing.startswith("redzone: 2 findings (2 suppressed); checked 1,204")


def test_long_lists_are_cut_with_a_count():
    unchecked = tuple(Unchecked(f"p{number}", "it is static") for number in range(50))
    unused = {f"leak:f{number}": 0 for number in range(50)}
    text = summary_text(Report((), ALL_GUARDED._replace(unchecked=unchecked * 2), unused))
    assert len(text.splitlines()) == 8
    assert "45 more programs" in text
    assert "leak:f4 and 45 more" in text
    assert text.endswith("; 50 programs not checked")


def test_a_clean_run_imports_nothing_slow():
    code = "import sys, redzone.reports.summary, redzone.settings.suppressions; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"rich", "symbolic", "elftools"}.isdisjoint(modules)
