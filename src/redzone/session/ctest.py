"""Which of CTest's tests a process belongs to. runtime/intercept/ctest.h has the other half."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from redzone.abi.session import SESSION_VARIABLE
from redzone.inserted.cache import digest
from redzone.model import Finding
from redzone.session.process_status import lineage, words_in

# Where a test has emptied its environment, the mark is at the end of what the runtime has added.
_MARK = r"(?s)REDZONE_\w+=.*#([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)"
_OPEN_LOG = r"(?s)(.*)/Testing/Temporary/Last\w+[\w-]*\.log(\.tmp\w*)?( \(deleted\))?"
_LISTING_SECONDS = 20


class _Test(NamedTuple):
    name: str
    command: int  # Both are digests.
    folder: int
    environment: frozenset[str]


class CTests:
    """Each CTest is asked for its tests once, and only if one of them has a finding."""

    def __init__(self) -> None:
        self._listings: dict[int, list[_Test]] = {}
        self._recent_names = lru_cache(maxsize=64)(lambda pid, _: self._names_for(pid))

    def named(self, findings: Iterable[Finding], pid: int) -> Iterator[Finding]:
        """The findings of one process, each with its test."""
        names = None
        for finding in findings:
            if names is None:  # Another test's process may get the same id, but not the same mark.
                names = self._recent_names(pid, tuple(words_in(pid, "environ")))
            yield finding.changed(tests=names) if names else finding

    def _names_for(self, pid: int) -> tuple[str, ...]:
        """Several only if they have the same command, folder and environment."""
        for environment in (words_in(each, "environ") for each in lineage(pid)):
            marks = (re.fullmatch(_MARK, each) for each in environment)
            if mark := next(filter(None, marks), None):
                ctest, command, folder = (int(each, 16) for each in mark.groups())
                if ctest not in self._listings:
                    self._listings[ctest] = _tests_of(ctest)
                alike = [each for each in self._listings[ctest] if each.command == command]
                return _best(alike, folder, frozenset(environment))
        return ()


def _best(tests: list[_Test], folder: int, environment: frozenset[str]) -> tuple[str, ...]:
    def fit(test: _Test) -> tuple[bool, int, int]:
        return test.folder == folder, -len(test.environment - environment), len(test.environment)

    best = max(map(fit, tests), default=None)
    return tuple(dict.fromkeys(each.name for each in tests if fit(each) == best))


def _digest_of(words: Iterable[str]) -> int:
    result = 0
    for word in words:
        result = digest(bytearray(os.fsencode(word) + b"\0"), seed=result)
    return result


def _tests_of(ctest: int) -> list[_Test]:
    """A finding without a name is better than none, so any failure leaves the list short."""
    tests: list[_Test] = []
    with contextlib.suppress(OSError, ValueError, KeyError, subprocess.SubprocessError):
        for build in _build_folders(ctest):
            for configuration in _configurations(ctest, build):
                tests += _listed(ctest, build, configuration)
    return tests


def _build_folders(ctest: int) -> Iterator[Path]:
    """By the log that it has open, whatever option or preset chose the folder."""
    for descriptor in Path(f"/proc/{ctest}/fd").iterdir():
        with contextlib.suppress(OSError):  # It has been closed.
            if match := re.fullmatch(_OPEN_LOG, str(descriptor.readlink())):
                yield Path(match[1])
                return


def _configurations(ctest: int, build: Path) -> list[str]:
    """The one that it was given. A preset may have chosen any that the build has."""
    words = "\0".join(words_in(ctest, "cmdline"))
    if given := re.findall(r"\0(?:-C|--build-config)[\0=]?([^\0]+)", words):
        return given[-1:]
    with contextlib.suppress(OSError):
        cache = (build / "CMakeCache.txt").read_text(errors="replace")
        if types := re.search(r"(?m)^CMAKE_CONFIGURATION_TYPES:\w+=(.+)$", cache):
            return types[1].split(";")
    return [""]


def _listed(ctest: int, build: Path, configuration: str) -> Iterator[_Test]:
    entries = (each.partition("=")[::2] for each in words_in(ctest, "environ"))
    unchecked = {
        name: value for name, value in entries if name not in ("LD_PRELOAD", SESSION_VARIABLE)
    }
    command = [str(Path(f"/proc/{ctest}/exe").readlink()), "--show-only=json-v1"]
    command += ["-C", configuration] if configuration else []
    # In the build folder itself, it would replace the log of the run that is under way.
    with tempfile.TemporaryDirectory() as folder:
        quoted = re.sub(rb'[\\"$]', rb"\\\g<0>", bytes(build))
        Path(folder, "CTestTestfile.cmake").write_bytes(b'subdirs("%s")\n' % quoted)
        answer = subprocess.run(
            command,
            cwd=folder,
            env=unchecked,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LISTING_SECONDS,
        )
    # Scripts that discover tests may have printed something first.
    document = re.search(rb"(?ms)^\{\s*\"backtraceGraph\".*", answer.stdout)
    for test in json.loads(os.fsdecode(document[0]))["tests"] if document else ():
        properties = {each["name"]: each["value"] for each in test.get("properties", ())}
        yield _Test(
            test["name"],
            _digest_of(test.get("command", ())),
            _digest_of([os.path.realpath(build / properties.get("WORKING_DIRECTORY", ""))]),
            frozenset(properties.get("ENVIRONMENT", ())),
        )
