import os
import re
import signal
from pathlib import Path

import pytest
from harness import (
    CANNOT_CHECK,
    SHARED,
    checked_command,
    facts,
    finish,
    lines_matching,
    read_until,
    started,
)
from needs import require_tool

ROOT = Path(__file__).parents[2]
WALK = Path(__file__).with_name("programs") / "walk.c"
PLUGIN = WALK.with_name("plugin.cpp")


@pytest.fixture(autouse=True)
def gdb():
    require_tool("gdb")


def test_prints_while_the_condition_holds_and_the_program_keeps_its_streams(
    build, checked, log, logged
):
    options = log(WALK, "step", " if i > 3: point") + log(WALK, "end", ": sum, sum > 9 ? 1 : 2")
    options += " --log nowhere.c:3:x --log walk.c:9999:x"
    outcome = checked(build(WALK), "plain", options=options, stdin=b"input\n")
    outcome.assert_clean("input\ndone\n", status=7)
    assert logged(outcome) == [
        "point = {x = 4, y = 8}",
        "point = {x = 5, y = 10}",
        "sum = 30, sum > 9 ? 1 : 2 = 1",
    ]
    assert re.findall(r"log point (\S+) never resolved", outcome.stderr) == [
        "nowhere.c:3",
        "walk.c:9999",
    ]


def test_a_line_without_code_stands_for_the_next(build, checked, logged):
    (line,) = lines_matching(WALK, "<- end$")
    outcome = checked(build(WALK), "plain", options=f"--log walk.c:{line - 1}:sum")
    assert logged(outcome) == ["sum = 30"]
    assert f"walk.c:{line - 1} was at line {line}" in outcome.stderr


def test_what_fails_is_reported_once_even_a_call_that_crashes(build, checked, log, logged):
    options = log(WALK, "step", " if i < 2: doubled(i), absent, (long)strlen(0)")
    options += log(WALK, "step", " if *(int *)0: i") + log(WALK, "doubled", " if number == 1: 1")
    outcome = checked(build(WALK), "plain", options=options)
    outcome.assert_clean(status=7)
    failed = re.findall(r"cannot evaluate '(.*?)':", outcome.stderr)
    assert sorted(failed) == ["(long)strlen(0)", "*(int *)0", "absent"]
    values = [line for line in logged(outcome) if not line.startswith("cannot")]
    assert values == ["doubled(i) = 0", "1 = 1", "doubled(i) = 2"]


@pytest.mark.parametrize("checks", [False, True], ids=["unmodified", "built-in"])
def test_heap_checks_go_on(build, checked, log, logged, checks):
    outcome = checked(build(WALK, checks=checks), "overrun", options=log(WALK, "end", ": sum"))
    assert facts(outcome.only_finding()) == ("heap-buffer-overflow", 48, 48)
    assert logged(outcome) == ["sum = 30"]


def test_other_threads_are_not_interrupted(build, checked, log, logged):
    options = log(WALK, "step", ": i") + log(WALK, "end", ": doubled(1)")
    outcome = checked(build(WALK), "threads", "-", options=options)
    outcome.assert_clean()
    assert [logged(outcome).count(f"i = {i}") for i in range(6)] == [5] * 6
    assert outcome.stderr.count("it has several threads") == 1


def test_follows_a_shell_fork_and_exec(build, checked, log, logged):
    script = f"{build(WALK)} children -; true"
    outcome = checked("sh", "-c", script, options=log(WALK, "end", ": *(char *)name@4"))
    outcome.assert_clean()
    assert [line[-5:-1] for line in logged(outcome)] == ["chil", "main", "main"]


@pytest.mark.parametrize("how", ["signals", "die"])
def test_signals_reach_the_program(build, native, checked, log, logged, how):
    outcome = checked(build(WALK), how, options=log(WALK, "end", ": sum"))
    outcome.assert_same_as(native(build(WALK), how))
    assert logged(outcome) == ["sum = 30"]


@pytest.mark.long
def test_a_constructor_of_a_library_that_is_loaded_twice(build, checked, log, logged, tmp_path):
    # With symbols that libstdc++ can bind to, it would never be unloaded.
    (hidden := tmp_path / "hidden").write_text("{ local: *; };")
    library = build(PLUGIN, *SHARED, f"-Wl,--version-script={hidden}", name="plugin.so")
    options = log(PLUGIN, "loading", ": name, sizes[1]")
    outcome = checked(build(WALK), "library", library, options=options)
    outcome.assert_clean()
    assert logged(outcome) == ['name = "plugin", sizes[1] = 5'] * 2
    assert "never resolved" not in outcome.stderr


@pytest.mark.long
def test_a_process_that_outlives_the_run_is_let_go(build, tmp_path, log):
    os.mkfifo(gate := tmp_path / "gate")
    command = checked_command(build(WALK), "outlive", gate, options=log(WALK, "end", ": sum"))
    with started(command, cwd=tmp_path) as process:
        process.stdin.close()
        assert process.wait() == 0
        read_until(process.stdout, b"done\n")
        gate.write_text("")
        read_until(process.stdout, b"done\n")


def test_a_signal_to_the_group_ends_the_program_and_not_gdb(build, tmp_path, log):
    command = checked_command(build(WALK), "plain", options=log(WALK, "end", ": sum"))
    with started(command, cwd=tmp_path) as process:
        read_until(process.stderr, b"sum = 30\n")
        os.killpg(process.pid, signal.SIGINT)
        assert finish(process).status == -signal.SIGINT


def test_a_process_that_is_traced_already_runs_without_log_points(build, checked, log):
    tracer = (require_tool("strace"), "-o", "/dev/null")
    outcome = checked(*tracer, build(WALK), "plain", options=log(WALK, "end", ": sum"))
    outcome.assert_clean(status=7)
    assert "never resolved: gdb could not attach" in outcome.stderr
    assert "ptrace" in outcome.stderr


def test_without_gdb_nothing_runs(build, checked, log):
    outcome = checked(build(WALK), "plain", options=log(WALK, "end", ": sum"), env={"PATH": "/no"})
    assert (outcome.status, outcome.stdout) == (CANNOT_CHECK, "")
    assert "need gdb" in outcome.stderr


def test_the_manual_finds_the_bad_reading(build, checked):
    manual = (ROOT / "docs" / "log-points.md").read_text()
    sessions = re.findall(
        r"^\$ redzone run (.*) -- \./rainfall\n((?:redzone: rain.*\n)+)", manual, re.M
    )
    assert len(sessions) == 2
    for options, shown in sessions:
        assert shown in checked(build(ROOT / "examples" / "rainfall.c"), options=options).stderr
