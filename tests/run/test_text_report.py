"""What a user reads after a real run."""

import re
from pathlib import Path

from harness import REDZONE

BUGS = Path(__file__).with_name("bugs")


def test_report_leads_with_the_bug_shows_its_line_and_fits_a_screen(mistakes, checked):
    lines = checked(mistakes, "overrun").stderr.splitlines()
    assert "write of 1 byte just past the end of a 48-byte block" in lines[0]
    assert any("block[WRONG_OR_RIGHT(48, 47)] = 1;" in line for line in lines)
    assert [line for line in lines if re.search(r"\b_start\b|__libc_start|libredzone", line)] == []
    assert len(lines) <= 40


def test_each_stack_names_its_thread(build, checked):
    finding = checked(build(BUGS / "read_freed_by_another_thread.c")).only_finding()
    assert finding["threads"] == {"allocated": 2, "freed": 3, "error": 4}


def test_cxx_names_are_demangled(build, checked):
    outcome = checked(build(BUGS / "index_past_vector.cpp"))
    functions = [frame["function"] or "" for frame in outcome.only_finding()["stacks"]["allocated"]]
    assert any(function.startswith("std::vector<double") for function in functions)
    assert "_ZN" not in outcome.stderr


def test_whole_stacks_have_the_start_up_frames_too(mistakes, checked, native, tmp_path):
    outcome = checked(mistakes, "overrun", options="--whole-stacks --junit r.xml --report-dir kept")
    texts = [outcome.stderr, (tmp_path / "r.xml").read_text()]
    texts += (native(REDZONE, "report", "kept", *flag).stderr for flag in (["--whole-stacks"], []))
    assert [" _start " in text for text in texts] == [True, True, True, False]
