"""Builds real programs, runs them natively or under the installed `redzone`, and reads the result.

Nothing here imports the package: these tests see only what a user sees.
"""

import fcntl
import hashlib
import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from needs import require, require_tool

REDZONE = Path(sys.executable).with_name("redzone")
INCLUDE = Path(__file__).parent / "run" / "include"
FOUND = 66
CANNOT_CHECK = 125
TIMEOUT = 120  # Seconds. Only a hang comes near it.
OPTIMISED = ("-O2", "-fomit-frame-pointer")
# What the default is where checks cannot be inserted.
GUARDS_ALONE = "--no-inserted-checks"
SHARED = ("-shared", "-fPIC")

# Calls stay calls, with their callers on the stack, so that a marked line is there to be found.
_FLAGS = ("-g", "-O0", "-w", "-pthread", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", f"-I{INCLUDE}")
_FLAGS += ("-fno-builtin", "-fno-optimize-sibling-calls")
_NOT_POSSIBLE_HERE = 77  # See NEED in testing.h.


@dataclass(frozen=True)
class Outcome:
    status: int  # Negative for death by a signal.
    stdout: str
    stderr: str
    report: dict | None = None

    @property
    def findings(self):
        assert self.report is not None, f"no JSON report; status {self.status}"
        return self.report["findings"]

    @property
    def coverage(self):
        assert self.report is not None, f"no JSON report; status {self.status}"
        return self.report["coverage"]

    def only_finding(self):
        assert (self.status, len(self.findings)) == (FOUND, 1)
        return self.findings[0]

    def assert_clean(self, stdout="done\n", status=0):
        assert (self.findings, self.status, self.stdout) == ([], status, stdout)
        assert self.coverage["processes"] >= 1

    def assert_same_as(self, native):
        self.assert_clean(native.stdout, native.status)


@contextmanager
def started(command, *, cwd, env=None, **streams):
    """Start `command` in a process group of its own, and end that group afterwards."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        start_new_session=True,
        bufsize=0,
        **pipes | streams,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finish(process, stdin=b"", timeout=TIMEOUT):
    streams = process.communicate(stdin, timeout)
    stdout, stderr = ((data or b"").decode(errors="replace") for data in streams)
    sys.stderr.write(stderr)  # pytest shows it if the test fails.
    # Whether a run says this depends on the cache and on the machine's load.
    stderr = re.sub(r"redzone: preparing inserted checks for .*\n", "", stderr)
    return Outcome(process.returncode, stdout, stderr)


def read_until(stream, expected):
    """Read from a pipe or terminal up to and including the bytes `expected`."""
    seen = b""
    while not seen.endswith(expected):
        assert select.select([stream], [], [], TIMEOUT)[0], f"no {expected!r} after {seen!r}"
        byte = os.read(stream.fileno(), 1)
        assert byte, f"ended without {expected!r}: {seen!r}"
        seen += byte
    return seen


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def _run(*command, stdin=b"", timeout=TIMEOUT, **settings):
    with started(command, **settings) as process:
        return finish(process, stdin, timeout)


def run_native(*command, **settings):
    outcome = _run(*command, **settings)
    if outcome.status == _NOT_POSSIBLE_HERE:
        pytest.skip(outcome.stderr.strip())
    return outcome


def checked_command(*command, options=""):
    return [REDZONE, "run", *shlex.split(options), "--", *command]


def run_checked(*command, options="", within=(), **settings):
    """Run `command` under `redzone run`, itself started by the command `within` if given."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "report.json")
        options = f"--json {shlex.quote(str(path))} {options}"
        outcome = _run(*within, *checked_command(*command, options=options), **settings)
        text = path.read_text() if path.exists() else ""
    return replace(outcome, report=json.loads(text) if text else None)


def run_checked_together(commands, *, cwd, **settings):
    """Run each command, a tuple, in turn under one `redzone run`, whose start costs far more.

    Returns an outcome for each, with its own findings and status, and the run's coverage.
    Findings that are the same in two commands are joined, and go to the first.
    """
    words = {command: list(map(str, command)) for command in commands}
    lines = [
        f"{shlex.join(each)} >{n}.out 2>{n}.err; echo $?" for n, each in enumerate(words.values())
    ]
    (cwd / "script").write_text("\n".join([*lines, "exit 1"]))  # Otherwise a crash is not counted.
    whole = run_checked("sh", "script", cwd=cwd, timeout=5 * TIMEOUT, **settings)
    assert all(each["process"]["command"] in words.values() for each in whole.findings)

    def outcome(number, command, status):
        own = [each for each in whole.findings if each["process"]["command"] == words[command]]
        streams = [(cwd / f"{number}.{end}").read_text(errors="replace") for end in ("out", "err")]
        return Outcome(int(status), *streams, whole.report | {"findings": own})

    ended = enumerate(zip(words, whole.stdout.split(), strict=True))
    return {command: outcome(number, command, status) for number, (command, status) in ended}


def rerun(finding, *, cwd):
    """Run the command that a finding offers, as a shell would, with a JSON report added."""
    words = shlex.split(finding["rerun"])
    assert words[:2] == ["redzone", "run"]
    end = words.index("--")
    return run_checked(*words[end + 1 :], options=shlex.join(words[2:end]), cwd=cwd)


def compare_twins(*command, options="", **settings):
    """Check that the correct twin runs as it does natively, and return the buggy twin's outcome."""
    expected = run_native(*command, "--fixed", **settings)
    assert (expected.status, expected.stdout[-5:]) == (0, "done\n")
    run_checked(*command, "--fixed", options=options, **settings).assert_same_as(expected)
    return run_checked(*command, options=options, **settings)


def shell_with(setup):
    """A prefix that runs the rest of a command after the shell command `setup`."""
    return ("sh", "-c", f'{setup} && exec "$@"', "sh")


class Builder:
    """Compiles each distinct program once, however many test processes ask for it."""

    def __init__(self, cache):
        self.folder = cache

    def __call__(self, source, *flags, compiler="gcc", name=None, needs=None, checks=False):
        """`needs` names the optional library without which this build fails."""
        cxx = compiler.replace("gcc", "g++").replace("clang", "clang++")
        driver = require_tool(cxx if source.suffix == ".cpp" else compiler)
        command = ["env", f"REDZONE_CC={driver}", f"{REDZONE}-cc"] if checks else [driver]
        command += [*_FLAGS, str(source), *map(str, flags)]
        directory = self.folder / hashlib.sha256(repr((command, name)).encode()).hexdigest()[:16]
        directory.mkdir(parents=True, exist_ok=True)
        output = directory / (name or source.stem)
        with (directory / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not output.exists():
                built = run_native(*command, "-o", output, cwd=directory).status == 0
                if needs:
                    require(needs, built)
                assert built, f"cannot compile {source.name}"
        return output

    def runtime(self, name, *settings):
        """The folder of another build of libredzone.so."""
        folder = self.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        configure = ["-S", Path(__file__).parents[1], "-B", folder, "-DCMAKE_C_FLAGS=-Werror"]
        configure += [f"-DPython_EXECUTABLE={sys.executable}", *settings]
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for arguments in (configure, ["--build", folder, "--target", "redzone", "-j2"]):
                subprocess.run([require_tool("cmake"), *arguments], check=True)
        return folder


def long(*values):
    """Parameters that are tried only with `--long`. A tuple holds those of one test."""
    rows = [value if isinstance(value, tuple) else (value,) for value in values]
    return [pytest.param(*row, marks=pytest.mark.long) for row in rows]


def names_in(source, macro):
    """The first arguments of the lines of `source` that begin with `macro(`."""
    names = re.findall(rf"^{macro}\((\w+)", source.read_text(), re.MULTILINE)
    assert names, f"no {macro} in {source}"
    return names


def lines_matching(source, pattern):
    lines = source.read_text().splitlines()
    return {number for number, line in enumerate(lines, 1) if re.search(pattern, line)}


def lines_in(stack, source):
    """The lines of `source` that a stack passes through, innermost first."""
    return [frame["line"] for frame in stack if Path(frame["file"] or "").name == source.name]


def assert_marked(finding, source, *, label=None, roles=("error", "allocated", "freed")):
    """Each stack holds every line marked `// <- [LABEL] ROLE`, and enters the file at one."""
    prefix = f"{label} " if label else ""
    marks = {role: lines_matching(source, rf"// <- {prefix}{role}$") for role in roles}
    assert any(marks.values()), f"nothing is marked in {source}"
    for role, marked in marks.items():
        if not marked:
            continue
        lines = lines_in(finding["stacks"].get(role, []), source)
        assert marked <= set(lines), f"{role} stack"
        # A full stack may run out anywhere in the function.
        assert lines[0] in marked or finding["kind"] == "stack-overflow", f"{role} stack"


def facts(finding):
    """The kind, the block's size and the offset of the first bad byte."""
    block = finding["block"] or {}
    return finding["kind"], block.get("size"), block.get("offset")


def assert_overrun(finding):
    """This is the bug of `overrun()` in planted.h, caught at the instruction."""
    assert facts(finding) == ("heap-buffer-overflow", 48, 48)
    assert_marked(finding, INCLUDE / "planted.h", label="overrun")


def assert_stale_read(finding):
    """This is the bug of `stale_read()` in planted.h, caught at the instruction."""
    assert facts(finding) == ("heap-use-after-free", 80, 8)
    assert_marked(finding, INCLUDE / "planted.h", label="stale")
