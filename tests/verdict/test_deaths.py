"""Every crash is explained, and the process dies as it would unchecked."""

import json
import platform
import signal
import sys
from pathlib import Path

import pytest
from harness import FOUND, REDZONE, assert_marked, checked_command, finish, read_until, started

HERE = Path(__file__).parent
ON_X86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 traps division")


def kinds(outcome):
    return [finding["kind"] for finding in outcome.findings]


@pytest.mark.parametrize(
    ("how", "kind", "words"),
    [
        ("abort", "abort", "aborted"),
        ("assert", "abort", "assertion failed: zero == 1"),
        ("trap", "illegal-instruction", "trap"),
        pytest.param("divide", "arithmetic-fault", "division by zero", marks=ON_X86),
        ("abort-returns", "abort", "aborted"),
        ("assert-again", "abort", "zero == 1"),
        ("abort-exits", "abort", "aborted"),
        ("null-exits", "null-dereference", "null pointer"),
        pytest.param("divide-again", "arithmetic-fault", "division by zero", marks=ON_X86),
    ],
)
def test_death_is_reported_and_keeps_its_status(endings, twins, native, how, kind, words):
    outcome = twins(endings, how)
    (finding,) = outcome.findings
    assert (outcome.status, finding["kind"]) == (native(endings, how).status, kind)
    assert words in finding["message"]
    assert_marked(finding, HERE / "endings.c", label=how.partition("-")[0])


@pytest.mark.parametrize("how", ["abort-recovers", "null-recovers", "actions", "terminates"])
def test_program_keeps_its_own_signal_actions(endings, checked, native, how):
    checked(endings, how).assert_same_as(native(endings, how))


def test_death_is_in_every_output(endings, checked, native, tmp_path):
    outputs = "--junit junit --sarif sarif --html html --dump core --report-dir folder"
    assert checked(endings, "assert", options=outputs).status == -signal.SIGABRT
    for name in ("junit", "sarif", "html"):
        assert "zero == 1" in (tmp_path / name).read_text()
        assert "died by SIGABRT" in (tmp_path / name).read_text()
    assert "<failure" in (tmp_path / "junit").read_text()
    inspected = native(REDZONE, "inspect", "core")
    assert "zero == 1 [abort]" in inspected.stdout + inspected.stderr
    assert native(REDZONE, "report", "folder").status == FOUND


def test_childs_death_counts_only_if_the_command_fails(endings, checked, tmp_path):
    passed = checked(endings, "assert", "in-child", options="--dump core")
    passed.assert_clean(f"signal {signal.SIGABRT}\ndone\n")
    assert "not counted, as the command did not fail: assertion failed" in passed.stderr
    assert not list(tmp_path.glob("core*"))

    failed = checked(endings, "assert", "in-failing-child", options="--dump core")
    assert (failed.status, kinds(failed)) == (1, ["abort"])
    assert [each.name for each in tmp_path.glob("core*")] == ["core"]


def test_bad_access_in_a_child_counts_outside_a_death_test(endings, twins):
    assert twins(endings, "null", "in-child").only_finding()["kind"] == "null-dereference"


@pytest.mark.parametrize("how", ["null", "null-again", "abort", "trap"])
def test_suppressed_crash_takes_its_native_course(endings, checked, native, how):
    outcome = checked(endings, how, options="--suppressions *:go_wrong")
    outcome.assert_same_as(native(endings, how))
    assert outcome.report["suppressed"] == {"*:go_wrong": 1}


@pytest.mark.parametrize(
    ("flags", "package", "arguments"),
    [
        ("-DGTEST -lgtest -lgtest_main", "libgtest-dev", []),
        ("-DGTEST -lgtest -lgtest_main", "libgtest-dev", ["--gtest_death_test_style=threadsafe"]),
        ("-DCHECK_FRAMEWORK -lcheck_pic -lsubunit -s", "check", []),
        ("-DDOCTEST", "doctest-dev", []),
    ],
)
def test_death_tests_pass_unless_they_have_a_heap_error(build, checked, flags, package, arguments):
    program = build(HERE / "death_tests.cpp", *flags.split(), needs=package)
    outcome = checked(program, *arguments)
    assert (outcome.status, outcome.findings) == (0, [])
    assert "[null-dereference]" in outcome.stderr

    outcome = checked(program, *arguments, env={"OVERRUN": 1})
    assert (outcome.status, kinds(outcome)[0]) == (FOUND, "heap-buffer-overflow")


@pytest.mark.long
def test_abort_fails_its_test_but_an_expected_one_in_a_child_does_not(native, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import os, subprocess\n"
        "def test_aborts(): os.abort()\n"
        "def test_child(): assert subprocess.run(['sh', '-c', 'kill -ABRT $$']).returncode < 0\n"
    )
    outcome = native(sys.executable, "-m", "pytest", "--redzone", "-q")
    assert outcome.status == 1
    assert "the program aborted [abort]" in outcome.stdout
    assert "1 failed, 1 passed" in outcome.stdout


def stopped_by(number, *command, cwd):
    """The output tells how the server died."""
    script = (
        "import subprocess, sys; server = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE); "
        f"server.stdout.readline(); server.send_signal({number}); print(server.wait())"
    )
    checked = checked_command(sys.executable, "-S", "-c", script, *command, options="--json r.json")
    with started(checked, cwd=cwd) as process:
        return finish(process), json.loads((cwd / "r.json").read_text())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_heap_is_verified_before_a_signal_ends_a_server(damage, tmp_path, number):
    outcome, report = stopped_by(number, damage, "serve", "--fixed", cwd=tmp_path)
    assert (outcome.status, outcome.stdout) == (0, f"{-number}\n")
    assert report["coverage"]["unverified"] == []

    outcome, report = stopped_by(number, damage, "serve", cwd=tmp_path)
    assert (outcome.status, outcome.stdout) == (FOUND, f"{-number}\n")
    assert_marked(report["findings"][0], HERE / "damage.c")


def test_heap_that_could_not_be_verified_is_named(damage, tmp_path):
    outcome, report = stopped_by(signal.SIGKILL, damage, "serve", cwd=tmp_path)
    assert [each["program"] for each in report["coverage"]["unverified"]] == ["damage"]
    assert "1 heap not verified at the end (damage)" in outcome.stderr.splitlines()[-1]


@pytest.mark.parametrize("how", ["big-_exit", "big-exec", "daemon"])
def test_heap_is_verified_on_every_other_way_out(damage, twins, how):
    outcome = twins(damage, how)
    assert_marked(outcome.only_finding(), HERE / "damage.c")
    assert outcome.coverage["unverified"] == []


def test_report_says_what_was_run_and_how_it_ended(damage, tmp_path):
    command = checked_command(damage, "serve", "--fixed", options="--json r.json")
    with started(command, cwd=tmp_path) as process:
        read_until(process.stdout, b"ready\n")
        process.terminate()
        assert finish(process).status == -signal.SIGTERM
    (run,) = json.loads((tmp_path / "r.json").read_text())["runs"]
    assert (run["command"], run["signal"]) == ([str(damage), "serve", "--fixed"], "SIGTERM")
    assert run["started"].endswith("Z")


@pytest.mark.parametrize("refused", [["--", "./absent"], ["--misspelt", "--", "true"]])
def test_refused_run_leaves_no_earlier_report(native, tmp_path, refused):
    outputs = [REDZONE, "run", "--json=r.json", "--junit", "junit", "--html", "html"]
    outputs += ["--sarif", "sarif"]
    assert native(*outputs, "--", "true").status == 0
    assert native(REDZONE, "report", "r.json").status == 0
    assert native(*outputs, *refused).status != 0
    assert native(REDZONE, "report", "r.json").status == 125
    for name in ("junit", "html", "sarif"):
        assert "nothing was checked" in (tmp_path / name).read_text()
    assert "<error" in (tmp_path / "junit").read_text()


def test_refused_merge_leaves_no_earlier_verdict(native, tmp_path):
    assert native(REDZONE, "run", "--json=r.json", "true").status == 0
    assert native(REDZONE, "report", "r.json", "--junit=junit").status == 0
    assert "<error" not in (tmp_path / "junit").read_text()
    assert native(REDZONE, "report", "missing.json", "--junit=junit").status == 2
    assert "<error" in (tmp_path / "junit").read_text()
