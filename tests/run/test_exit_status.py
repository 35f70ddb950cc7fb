"""The exit status is the program's own unless redzone has something to say."""

import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import CANNOT_CHECK, FOUND, REDZONE, assert_overrun

from redzone.session.installation import library


@pytest.mark.parametrize("status", [0, 1, 2, 66, 125, 127, 255])
def test_clean_program_keeps_its_own_status(status, checked):
    checked("sh", "-c", f"exit {status}").assert_clean("", status)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL", "SIGABRT", "SIGSEGV", "SIGBUS"])
def test_death_by_a_signal_is_passed_on(name, checked):
    number = signal.Signals[name].value
    outcome = checked("sh", "-c", f"ulimit -c 0; kill -{number} $$")
    kinds = [] if name in ("SIGTERM", "SIGKILL") else ["abort"]
    assert (outcome.status, [each["kind"] for each in outcome.findings]) == (-number, kinds)


@pytest.mark.parametrize(
    "script", ['"$@"; exit 0', '"$@"; exit 3', '("$@" &) | cat', '"$@"; kill $$', 'exec "$@"']
)
def test_finding_in_any_process_gives_66(script, mistakes, checked):
    assert_overrun(checked("sh", "-c", script, "sh", mistakes, "overrun").only_finding())


@pytest.mark.long
def test_finding_of_an_inner_run_counts_in_the_outer(mistakes, checked):
    inner = ("sh", "-c", '"$@"; exit 0', "sh", REDZONE, "run", "--")
    assert_overrun(checked(*inner, mistakes, "overrun").only_finding())
    assert (
        checked(*inner, mistakes, "overrun", options="--suppressions heap-buffer-overflow:*").status
        == 0
    )
    assert checked(*inner, "true").status == 0


def test_processes_are_merged_into_one_result(mistakes, checked):
    script = '"$0" overrun; "$0" overrun --fixed; "$0" wrong_calls; exit 0'
    outcome = checked("sh", "-c", script, mistakes)
    assert (outcome.status, len(outcome.findings)) == (FOUND, 2)
    assert outcome.coverage["processes"] == 4


def test_error_exitcode_replaces_66_only(mistakes, checked):
    options = "--error-exitcode 9"
    assert checked(mistakes, "overrun", options=options).status == 9
    checked(mistakes, "overrun", "--fixed", options=options).assert_clean()
    checked("sh", "-c", "exit 66", options=options).assert_clean("", 66)


def test_error_exitcode_0_hides_no_failure_of_the_programs_own(mistakes, checked):
    options = "--error-exitcode 0 --keep-going"
    for script, status in (
        ('"$0" overrun', 0),
        ('"$0" overrun; exit 3', 3),
        ('"$0" overrun_then_crash', FOUND),
    ):
        outcome = checked("sh", "-c", script, mistakes, options=options)
        assert (outcome.status, outcome.findings[0]["kind"]) == (status, "heap-buffer-overflow")


def test_finding_outranks_the_programs_own_failure(mistakes, checked):
    assert_overrun(checked(mistakes, "overrun_then_fail", options="--keep-going").only_finding())


@pytest.mark.parametrize("arguments", [(), ("--",), ("--guard",), ("--guard", "auto")])
def test_no_program_is_a_usage_error(arguments, native):
    outcome = native(REDZONE, "run", *arguments)
    assert outcome.status == 2
    assert "Traceback" not in outcome.stderr


def test_separator_is_optional_and_later_options_are_the_programs(native):
    outcome = native(REDZONE, "run", "--guard", "none", "echo", "--guard", "all")
    assert (outcome.status, outcome.stdout) == (0, "--guard all\n")


@pytest.mark.parametrize(
    ("command", "status"),
    [("./absent", 127), ("absent-from-the-path", 127), ("./data", 126), ("./folder", 126)],
)
def test_command_that_cannot_start_is_as_in_the_shell(command, status, checked, tmp_path):
    (tmp_path / "data").write_text("not a program")
    (tmp_path / "folder").mkdir()
    outcome = checked(command)
    assert outcome.status == status
    assert command in outcome.stderr
    assert "Traceback" not in outcome.stderr


def test_script_is_checked_through_its_interpreter(mistakes, checked, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!{mistakes} overrun\n")
    script.chmod(0o755)
    assert_overrun(checked(script).only_finding())


def test_unwritable_output_is_not_a_pass(native):
    outcome = native(REDZONE, "run", "--json", "absent/report.json", "--", "true")
    assert outcome.status in (2, CANNOT_CHECK)
    assert "absent/report.json" in outcome.stderr


@pytest.mark.parametrize("twin", [(), ("--fixed",)], ids=["finding", "clean"])
def test_run_ends_with_a_summary_and_leaves_nothing_on_disk(twin, mistakes, checked, tmp_path):
    outcome = checked(mistakes, "overrun", *twin, env={"TMPDIR": tmp_path})
    assert outcome.report["version"] == 1
    assert (
        f"checked {outcome.coverage['allocations']} allocation" in outcome.stderr.splitlines()[-1]
    )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("twin", "status"), [("--wrong", CANNOT_CHECK), ("--fixed", 0)])
def test_program_fails_when_the_reporter_it_started_breaks(twin, status, build, native, tmp_path):
    # The runtime looks for bin/redzone above itself.
    runtime = shutil.copy(library("libredzone.so"), tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['zlib'] = None")
    script = tmp_path / "bin" / "redzone"
    script.parent.mkdir()
    script.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path} exec {sys.executable} -m redzone "$@"\n')
    script.chmod(0o755)
    program = build(Path(__file__).with_name("programs") / "ignores_child.c")
    env = {
        "LD_PRELOAD": runtime,
        "REDZONE_OPTIONS": "--no-inserted-checks",
    }  # Preparing needs zlib.
    assert native(program, twin, env=env).status == status
