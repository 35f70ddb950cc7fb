"""--dump, and what plain gdb makes of its file."""

import re
import sys

import pytest
from harness import FOUND, assert_overrun, assert_stale_read, shell_with
from needs import require_tool

MB = 2**20


@pytest.fixture
def gdb(native):
    def run(program, dump, *commands):
        words = [word for each in commands for word in ("-ex", each)]
        outcome = native(require_tool("gdb"), "-nx", "-batch", *words, program, dump)
        return outcome.stdout + outcome.stderr

    return run


def test_gdb_shows_the_heap_and_every_thread(program, checked, gdb, tmp_path, backend):
    options = f"--dump dump --guard-backend {backend}"
    outcome = checked(program, "stale", options=options, within=shell_with("ulimit -c 0"))
    assert_stale_read(outcome.only_finding())
    assert "redzone inspect dump" in outcome.stderr
    commands = ("p kept", "p *freed", "p/d untouched[1L << 30]", "p/d untouched[5000000]")
    shown = gdb(
        program, "dump", *commands, "thread apply all -q p own_number", "thread apply all bt"
    )
    assert re.search(r"^#0 .*read_stale_block", shown, re.MULTILINE)
    assert '"still in the heap"' in shown
    assert "Cannot access memory" in shown
    assert sorted(re.findall(r"^\$\d+ = (\d+)$", shown, re.MULTILINE)) == list("01237")
    assert shown.count(" in wait_in_thread (") == 2
    assert "warning" not in shown
    assert (tmp_path / "dump").stat().st_size < 8 * MB


def test_it_is_private_and_leaves_out_what_the_program_keeps_from_cores(sample):
    dump, _ = sample
    assert dump.stat().st_mode & 0o777 == 0o600
    assert b"zyxwvutsrqponmlkjihgfedcba" not in dump.read_bytes()
    assert [each.name for each in dump.parent.iterdir()] == ["dump"]


def test_a_clean_run_leaves_none(program, checked, tmp_path):
    outcome = checked(program, "nothing", options="--dump dump")
    assert (outcome.status, outcome.findings, list(tmp_path.iterdir())) == (0, [], [])


def test_threads_go_on_after_a_finding_that_stops_nothing(program, checked, tmp_path):
    outcome = checked(program, "stale", options="--dump dump --keep-going")
    assert (outcome.status, outcome.stdout[-5:], list(tmp_path.iterdir())) == (FOUND, "done\n", [])


def test_a_finding_in_a_call_has_its_caller_on_the_stack(program, checked, gdb, inspect):
    checked(program, "double-free", options="--dump dump")
    assert re.search(r" in main \(.*stopped\.c", gdb(program, "dump", "bt"))
    assert inspect("dump").only_finding()["kind"] == "double-free"


def test_built_in_checks_keep_their_shadow_memory(build, source, native, inspect, tmp_path):
    environment = {"REDZONE_OPTIONS": "--dump dump"}
    assert native(build(source, checks=True), "local", env=environment).status == FOUND
    finding = inspect("dump").only_finding()
    assert (finding["kind"], finding["block"]["variable"]) == ("stack-buffer-overflow", "local")
    assert (tmp_path / "dump").stat().st_size < 32 * MB


def test_each_process_has_its_own(program, checked, inspect, tmp_path):
    second = checked(program, "children", options="--dump dump").findings[1]["process"]["pid"]
    assert_stale_read(inspect("dump").only_finding())
    assert_overrun(inspect(f"dump.{second}").only_finding())


def test_a_process_that_can_open_nothing_is_saved(program, checked, inspect):
    outcome = checked(program, "shut-in", options="--dump dump")
    if "mappings cannot be read" in outcome.stderr:  # Only root may look at it from outside.
        assert_stale_read(outcome.only_finding())
    else:
        assert_stale_read(inspect("dump").only_finding())


def test_a_failure_keeps_the_report_and_the_older_file(program, checked, tmp_path):
    (tmp_path / "dump").write_text("older")
    blocks = shell_with("ulimit -f 4000")  # Room for the session file, but not for Python's heap.
    code = "import ctypes; kept = b'x' * 2**23; ctypes.string_at(8)"
    outcome = checked(sys.executable, "-c", code, options="--dump dump --guard none", within=blocks)
    assert outcome.only_finding()["kind"] == "null-dereference"
    assert "could not save a dump" in outcome.stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["older"]


@pytest.mark.parametrize("path", ["missing/dump", "/dev/null", "."])
def test_a_bad_path_is_refused_before_the_program_starts(checked, path):
    outcome = checked("echo", "started", options=f"--dump {path}")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert f"cannot write {path}" in outcome.stderr


@pytest.mark.long
def test_pytest_saves_one_for_a_crashed_test(native, inspect, tmp_path):
    (tmp_path / "test_crash.py").write_text("import ctypes\ndef test_it(): ctypes.string_at(8)\n")
    environment = {
        "REDZONE_OPTIONS": "--dump dump --guard none",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1,
    }
    command = (sys.executable, "-m", "pytest", "-p", "redzone.pytest_plugin", "--redzone")
    assert "redzone inspect dump" in native(*command, env=environment).stderr
    frames = inspect("dump").only_finding()["stacks"]["error"]
    assert "test_it" in [each["function"] for each in frames if each["language"] == "python"]
