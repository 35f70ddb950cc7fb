"""`redzone debug` and its commands, in real gdb."""

import re
import signal
import sys
from pathlib import Path

import pytest
from harness import FOUND, INCLUDE, REDZONE, lines_matching
from needs import require_tool

BUGS = Path(__file__).with_name("bugs.c")
THROWS = Path(__file__).with_name("throws.cpp")
PLANTED = INCLUDE / "planted.h"
WHERE = "python print('at', gdb.selected_frame().level(), gdb.selected_frame().find_sal().line)"


def line(source, mark):
    (number,) = lines_matching(source, f"// <- {mark}$")
    return number


def stops(outcome):
    """The level and line of the selected frame, each time that WHERE was run."""
    return [tuple(map(int, each)) for each in re.findall(r"^at (\d+) (\d+)$", outcome.stdout, re.M)]


def without_python_errors(outcome):
    assert not re.search("Python Exception|Traceback", outcome.stdout + outcome.stderr)
    return outcome


@pytest.fixture
def debug(native, tmp_path):
    require_tool("gdb")

    def run(*command, then=(), options=()):
        words = [word for each in then for word in ("--ex", each)]
        words = (REDZONE, "debug", "--batch", *options, *words, "--", *command)
        return without_python_errors(native(*words, env={"HOME": tmp_path}))

    return run


@pytest.fixture
def plain_gdb(native, tmp_path):
    """As an IDE starts it."""
    (tmp_path / "redzone.gdb").write_text(native(REDZONE, "debug", "--gdbinit").stdout)

    def run(*arguments, then):
        words = [word for each in ("source redzone.gdb", *then) for word in ("-ex", each)]
        return without_python_errors(
            native(require_tool("gdb"), "-nx", "-batch", *words, *arguments)
        )

    return run


def test_it_stops_at_the_faulting_instruction(build, debug, backend):
    then = (WHERE, "x/i $pc", "bt", "continue")
    outcome = debug(build(BUGS), "stale", then=then, options=["--guard-backend", backend])
    assert stops(outcome) == [(0, line(PLANTED, "stale error"))]
    assert re.search(r"^=> .*read_stale_block.*\t(movz|ldr)", outcome.stdout, re.M)
    assert "signal handler called" not in outcome.stdout
    assert outcome.stderr.count("[heap-use-after-free]") == 1
    assert (outcome.status, "done" in outcome.stdout) == (FOUND, False)


def test_the_commands_explain_the_block(build, debug):
    commands = ("why", "heap block+8", "memory block, 16", "history block", "up", "down")
    commands += ("history block allocated", "heap nothing", "frame 99", "leaks")
    outcome = debug(build(BUGS), "stale", then=[*(f"redzone {each}" for each in commands), WHERE])
    expected = (
        "to suppress, add",
        "is at offset 8 of a freed 80-byte block",
        "[--]",
        "freed by free on thread 2:\n> #0  stale_block",
        f"> {line(PLANTED, 'stale freed')}\t    free(",
        "#1  stale_read at",
        "\t    read_stale_block(stale_block());",
        "#0  stale_block",
        f"> {line(PLANTED, 'stale allocated')}\t    char *block",
        "x 4,321 bytes",
        "lose_blocks",
        "redzone: 1 leak;",
    )
    assert re.search(".*".join(map(re.escape, expected)), outcome.stdout, re.S), outcome.stdout
    assert 'No symbol "nothing"' in outcome.stderr
    assert "has no frame 99" in outcome.stderr
    assert stops(outcome) == [(0, line(PLANTED, "stale error"))]


@pytest.mark.parametrize(("bug", "goes_on"), [("twice", False), ("null", False), ("unlock", True)])
def test_the_users_frame_is_selected(build, debug, bug, goes_on):
    outcome = debug(build(BUGS), bug, then=(WHERE, "continue"))
    assert [number for _, number in stops(outcome)] == [line(BUGS, bug)]
    assert (outcome.status, "done" in outcome.stdout) == (FOUND, goes_on)


@pytest.mark.long
def test_a_full_stack_is_called_so(build, debug):
    program = build(INCLUDE.parent / "bugs" / "endless_recursion.c")
    outcome = debug(program)
    assert re.findall(r"stopped for a finding: .*\[(.*)\]", outcome.stdout) == ["stack-overflow"]


def test_it_can_keep_going_and_run_again(build, debug):
    then = (WHERE, "continue", "run", WHERE)
    outcome = debug(build(BUGS), "stale", then=then, options=["--keep-going"])
    assert stops(outcome) == [(0, line(PLANTED, "stale error"))] * 2
    assert outcome.stdout.count("done\n") == 1


@pytest.mark.long
def test_a_child_that_gdb_does_not_follow_is_reported_as_ever(build, debug):
    outcome = debug(build(BUGS), "child")
    assert (outcome.status, f"child exited with {FOUND}" in outcome.stdout) == (FOUND, True)


def test_a_child_that_gdb_follows_is_stopped(build, debug):
    outcome = debug(
        build(BUGS), "child", then=[WHERE], options=["--before", "set follow-fork-mode child"]
    )
    assert stops(outcome) == [(0, line(PLANTED, "stale error"))]
    assert "stopped for a finding" in outcome.stdout


@pytest.mark.long
def test_a_correct_script_keeps_its_arguments_and_status(build, debug, tmp_path):
    script = tmp_path / "start"
    script.write_text(f'#!/bin/sh\nexec {build(BUGS)} "$@"\n')
    script.chmod(0o755)
    outcome = debug(script, "a b", "", "$HOME;*")
    assert (outcome.status, "[a b][][$HOME;*]" in outcome.stdout) == (3, True)
    assert "no findings" in outcome.stderr


def test_leaving_gdb_at_a_finding_is_no_unverified_heap(build, debug):
    outcome = debug(build(BUGS), "stale")
    assert (outcome.status, "verif" in outcome.stderr) == (FOUND, False)


@pytest.mark.long
def test_a_program_that_gdb_cuts_short_is_no_success(debug):
    assert debug("sh", "-c", "kill -ABRT $$").status == 128 + signal.SIGABRT
    assert (
        debug("true", options=["--before", "catch syscall exit_group"]).status
        == 128 + signal.SIGKILL
    )


def test_the_program_has_the_users_environment(native):
    require_tool("gdb")
    words = ("env", "-u", "LINES", "COLUMNS=33", "SHELL=/bin/false", REDZONE, "debug", "--batch")
    outcome = native(*words, "--", "sh", "-c", "echo [$SHELL/$COLUMNS/$LINES]")
    assert (outcome.status, "[/bin/false/33/]" in outcome.stdout) == (0, True)


def test_an_ides_program_keeps_its_own_preload(plain_gdb):
    outcome = plain_gdb("printenv", then=("set environment LD_PRELOAD libm.so.6", "run LD_PRELOAD"))
    assert "/libredzone.so:libm.so.6\n" in outcome.stdout


@pytest.mark.long
def test_a_smart_pointer_stands_for_what_it_holds(build, debug):
    source = BUGS.with_name("owners.cpp")
    then = [f"redzone heap {name}" for name in ("unique", "with_deleter", "shared", "empty")]
    outcome = debug(build(source), then=then)
    assert re.findall(r"redzone: \w+ is (.*?)(?: block|,)", outcome.stdout) == [
        "the start of a 4-byte",
        "the start of a 40-byte",
        "the start of a 400-byte",
        "not in the heap",
    ]


def test_history_has_python_frames(debug, tmp_path):
    (tmp_path / "twice.py").write_text(
        "import ctypes\nlibc = ctypes.CDLL(None)\nlibc.malloc.restype = ctypes.c_void_p\n"
        "block = ctypes.c_void_p(libc.malloc(40))\n"
        "open('a', 'w').write(f'set $a = {block.value}')\n"
        "libc.free(block)\nlibc.free(block)\n"
    )
    outcome = debug(sys.executable, "-S", "twice.py", then=["source a", "redzone history $a"])
    assert re.search(r"#\d+ +<module> at twice.py:6", outcome.stdout)


def test_any_gdb_can_load_the_commands(build, plain_gdb):
    outcome = plain_gdb(build(BUGS), then=("redzone why", "run stale", WHERE, "redzone why"))
    assert "the program is not running" in outcome.stderr
    assert stops(outcome) == [(0, line(PLANTED, "stale error"))]
    assert "allocated by calloc" in outcome.stdout


@pytest.mark.long
def test_asking_for_leaks_does_not_cut_a_sleep_short(build, debug):
    outcome = debug(build(BUGS), "sleep", then=["redzone leaks", "continue"])
    assert "was paused for" in outcome.stdout
    assert (outcome.status, "slept on" in outcome.stdout) == (0, True)


def test_the_commands_work_on_a_dump(build, checked, plain_gdb):
    checked(build(BUGS), "stale", options="--dump dump")
    outcome = plain_gdb(
        build(BUGS), "dump", then=("redzone why", "redzone heap block", "redzone leaks")
    )
    assert "[heap-use-after-free]" in outcome.stdout
    assert "is the start of a freed 80-byte block" in outcome.stdout
    assert "needs a process running" in outcome.stderr


def thrown(outcome):
    return re.findall("stopped at a throw of (.*)", outcome.stdout)


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)])
def test_it_stops_at_each_throw(build, debug, flags):
    outcome = debug(build(THROWS, *flags), then=(WHERE, "continue") * 4)
    number, standard, library, own = thrown(outcome)
    assert (number, standard) == ("int: 42", "std::runtime_error: the oven is cold")
    assert library.startswith("std::out_of_range: vector::_M_range_check")
    assert own == r"shop::SoldOut: no bagels \x1b[2J left"
    assert [each for _, each in stops(outcome)[::2]] == [
        line(THROWS, "number"),
        line(THROWS, "range"),
    ]
    assert (outcome.status, "done" in outcome.stdout) == (0, True)


def test_throws_are_filtered_by_type_and_run_actions(build, debug):
    options = ["--catch", "logic_error", "--catch", "shop::Tag*"]
    options += ["--on-throw", "print step", "--on-throw", "continue"]
    outcome = debug(build(THROWS), options=options)
    assert [each.partition(": ")[0] for each in thrown(outcome)] == [
        "std::out_of_range",
        "shop::SoldOut",
    ]
    assert re.findall(r"^\$\d = (\d)$", outcome.stdout, re.M) == ["2", "3"]
    assert (outcome.status, "done" in outcome.stdout) == (0, True)


def test_throws_can_be_passed_over(build, debug):
    outcome = debug(build(THROWS), options=["--no-catch"])
    assert (thrown(outcome), "done" in outcome.stdout) == ([], True)


def test_what_cannot_work_is_refused(debug, native, build):
    logged = debug("true", options=["--log", "a.c:1: x"])
    assert (logged.status, "--log cannot be used here" in logged.stderr) == (2, True)
    missing = native(REDZONE, "debug", build(BUGS), env={"PATH": "/nowhere"})
    assert (missing.status, "gdb is not installed" in missing.stderr) == (125, True)
