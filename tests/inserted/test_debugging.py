"""Breakpoints, stepping, log points and dumps, in code that has inserted checks."""

import re
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, facts, lines_matching
from needs import require_tool

SOURCE = Path(__file__).with_name("programs") / "stepped.c"
LINE = {
    mark: min(lines_matching(SOURCE, f"<- {mark}$")) for mark in ("error", "call", "store", "spin")
}
WHERE = "python gdb.selected_thread() and print('at', gdb.selected_frame().find_sal().line)"


@pytest.fixture
def debug(build, native):
    require_tool("gdb")

    def run(*arguments, before=(), then=(), env=None):
        words = [word for each in before for word in ("--before", each)]
        words += [word for each in then for word in ("--ex", each, "--ex", WHERE)]
        outcome = native(
            REDZONE, "debug", "--batch", *words, "--", build(SOURCE), *arguments, env=env
        )
        assert not re.search(
            "Python Exception|Traceback|be missed", outcome.stdout + outcome.stderr
        )
        return outcome, [int(each) for each in re.findall(r"^at (\d+)$", outcome.stdout, re.M)]

    return run


def test_it_stops_at_the_guilty_instruction(debug):
    outcome, lines = debug(then=("x/i $pc", "print index", "continue"))
    assert lines == [LINE["error"]] * 2
    assert re.search(r"^=> .*<element\+\d+>:\tmovzbl", outcome.stdout, re.M)
    assert "$1 = 13" in outcome.stdout
    assert (outcome.status, outcome.stderr.count("[heap-buffer-overflow]")) == (FOUND, 1)


def test_breakpoints_and_steps_work_and_checks_go_on_after_them(debug):
    then = ("continue", "step", "finish", "next", "next", "delete", "break element if index == 5")
    then += ("continue", "print index", "continue", "print index")
    outcome, lines = debug(before=[f"break {LINE['call']}"], then=then)
    call, error = LINE["call"], LINE["error"]
    assert lines[:4] == [call, error, call, LINE["store"]]
    assert lines[-4:] == [error] * 4
    assert re.findall(r"^\$\d+ = (\d+)$", outcome.stdout, re.M) == ["5", "13"]
    assert outcome.status == FOUND


def test_correct_program_ends_well_after_breakpoints(debug):
    outcome, lines = debug("--fixed", before=["tbreak element"], then=("next", "continue"))
    assert (lines, outcome.status) == ([LINE["error"] + 1], 0)
    assert "done\n" in outcome.stdout


def test_interrupted_loop_shows_its_own_line(debug):
    then = ("info frame", "set var *stop = 0", "continue")
    before = ["handle SIGALRM stop nopass"]
    outcome, lines = debug("--fixed", before=before, then=then, env={"SPIN": 1})
    assert (lines[0], outcome.status) == (LINE["spin"], 0)


def test_log_point_leaves_its_function_checked(build, checked):
    require_tool("gdb")
    outcome = checked(build(SOURCE), options=f"--log 'stepped.c:{LINE['error']}: index'")
    assert re.findall(r"index = (\d+)", outcome.stderr) == [str(each) for each in range(14)]
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 13, 13)


def test_dump_has_the_original_address_and_code(build, checked, native):
    program = build(SOURCE)
    checked(program, options="--dump core").only_finding()
    commands = ("-ex", "x/i $pc", "-ex", "print index", "-ex", "disassemble qsort_r")
    shown = native(require_tool("gdb"), "-nx", "-batch", *commands, program, "core").stdout
    assert re.search(r"^=> .*<element\+\d+>:\tmovzbl", shown, re.M)
    assert "$1 = 13" in shown
    assert "ret" in shown
    assert "hlt" not in shown
    assert "read of 1 byte just past the end" in native(REDZONE, "inspect", "core").stderr
