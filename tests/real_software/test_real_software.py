"""Real software gives the same output and status under `redzone run` as it does natively.

Collected only with `pytest --real-software`. Everything stays in the test's directory and on
loopback. No program is excused: an alarm here is a bug in redzone or in that program.
"""

import functools
import importlib.util
import re
import socket
import sys
from pathlib import Path

import pytest
from harness import (
    checked_command,
    finish,
    read_until,
    run_checked,
    run_native,
    shell_with,
    started,
)
from hunting import run_hunt
from needs import require, require_tool

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.sh"))
CPYTHON_TESTS = ["threading", "subprocess", "signal", "os", "mmap", "ctypes"]
CPYTHON_TESTS += ["bytes", "decimal", "hashlib", "json", "long", "math", "re", "struct", "zlib"]
NUMPY_TESTS = ["einsum", "indexing", "multiarray", "nditer", "numeric", "ufunc", "umath"]
WAYS = ["plain", "fuzzed", "spoiled"]
SLOW = 1800  # Seconds.


def options_for(way, monkeypatch):
    if way == "spoiled":
        monkeypatch.setenv("REDZONE_SPOIL_DEAD_FLAGS", "1")
    return "--fuzz-schedule" if way == "fuzzed" else ""


@pytest.fixture(params=WAYS)
def options(request, monkeypatch):
    return options_for(request.param, monkeypatch)


def hunted(*command, **settings):
    """Each run of the experiment gets an empty directory, and every value counts as the user's."""
    options = f"--runs 1 --no-fuzz-schedule --timeout {SLOW} --leaks off"
    # bash does close its pipes twice, which is reported only to its authors.
    options += f" --mine /usr --mine {sys.prefix} --suppressions double-close:/bash$"
    # Java 17's collector does predict from the new part of an array that it has grown.
    options += " --suppressions uninitialized-value:G1SurvRateGroup::stop_adding_regions"
    # This test of numpy's does compare the padding of long doubles.
    options += " --suppressions uninitialized-value:test_iter_copy_casts"
    return run_hunt(*shell_with('cd "$(mktemp -d -p .)"'), *command, options=options, **settings)


@pytest.fixture(params=[*WAYS, "hunted"])
def both_ways(request, tmp_path, monkeypatch):
    """Run a command natively and checked, each in an empty directory."""
    options = options_for(request.param, monkeypatch)
    checked = (
        hunted if request.param == "hunted" else functools.partial(run_checked, options=options)
    )

    def run(*command):
        outcomes = []
        for name, runner in {"run_native": run_native, "run_checked": checked}.items():
            directory = tmp_path / name
            directory.mkdir()
            outcomes.append(runner(*command, cwd=directory, timeout=SLOW))
        return outcomes

    return run


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script_gives_the_same_output(script, both_ways):
    for tool in re.search(r"^# needs: (.*)", script.read_text(), re.MULTILINE)[1].split():
        require_tool(tool)
    expected, outcome = both_ways(require_tool("bash"), "-euo", "pipefail", script)
    assert expected.status == 0
    assert expected.stdout
    outcome.assert_same_as(expected)
    # A program with an allocator of its own, as rustc has, is rightly listed and left alone.
    assert all("allocator" in entry["reason"] for entry in outcome.coverage["unchecked"])
    assert "foreseen" not in outcome.stderr
    assert re.sub(r"(?m)^redzone: .*\n", "", outcome.stderr) == expected.stderr


def verdicts(outcome):
    """What CPython's test runner concluded, without its timings."""
    return re.findall(r"(?m)^(?:(?:FAIL|ERROR): \w+|Ran \d+ tests|OK.*|FAILED.*)", outcome.stdout)


@pytest.mark.parametrize("name", CPYTHON_TESTS)
def test_cpythons_own_tests_give_the_same_verdicts(name, both_ways):
    present = importlib.util.find_spec("test") and importlib.util.find_spec(f"test.test_{name}")
    require("CPython's test package", present)
    expected, outcome = both_ways(sys.executable, "-m", "test", "-v", f"test_{name}")
    assert verdicts(expected)
    assert verdicts(outcome) == verdicts(expected)
    assert (outcome.findings, outcome.status) == ([], expected.status)


@pytest.mark.parametrize("name", NUMPY_TESTS)
def test_numpys_core_tests_give_the_same_verdicts(name, both_ways):
    require("numpy", importlib.util.find_spec("numpy"))
    suite = ("--pyargs", f"numpy._core.tests.test_{name}", "-m", "not slow", "--disable-warnings")
    expected, outcome = both_ways(sys.executable, "-m", "pytest", "-qrf", "--tb=no", *suite)
    assert " passed" in expected.stdout
    verdict, native_verdict = (each.stdout.rpartition(" in ")[0] for each in (outcome, expected))
    assert verdict == native_verdict
    assert (outcome.findings, outcome.status) == ([], expected.status)


def load_redis(wrap, directory):
    """Start a server of our own, load it, and return its answers and exit status."""
    server, client, benchmark = (
        require_tool(f"redis-{name}") for name in ("server", "cli", "benchmark")
    )
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    directory.mkdir()
    address = ("-h", "127.0.0.1", "-p", port)
    command = wrap(server, "--bind", "127.0.0.1", "--port", port, "--dir", directory)
    with started(command, cwd=directory) as process:
        read_until(process.stdout, b"Ready to accept connections")
        load = ("-q", "-n", 5000, "-c", 8, "-t", "set,get,incr,lpush,hset,sadd")
        assert run_native(benchmark, *address, *load, cwd=directory).status == 0
        queries = b"dbsize\nllen mylist\nget counter:__rand_int__\nsave\nbgsave\n"
        answers = run_native(client, *address, stdin=queries, cwd=directory).stdout
        read_until(process.stdout, b"Background saving terminated with success")
        process.terminate()
        return answers, finish(process).status


def test_redis_serves_the_same_under_load(tmp_path, options):
    expected = load_redis(lambda *command: command, tmp_path / "native")
    assert "5000\n5000\n" in expected[0]
    checked = functools.partial(checked_command, options=options)
    assert load_redis(checked, tmp_path / "checked") == expected
