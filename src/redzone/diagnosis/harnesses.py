"""Recognises the programs that fail on purpose: death tests, and the probes of build systems."""

import contextlib
import mmap
import re
from functools import cache
from pathlib import Path

from redzone.abi.events import Circumstance, Event
from redzone.model import CRASHES, Finding

# Text that each framework has in its code, even when stripped: GoogleTest, Check, Catch2, doctest.
_FRAMEWORK_MARKS = (b"internal_run_death_test", b"CK_FORK", b"--list-reporters", b"[doctest] ")
# GoogleTest's "threadsafe" style starts the program again.
_DEATH_TEST_FLAG = b"\0--gtest_internal_run_death_test="


def is_death_test(event: Event, finding: Finding) -> bool:
    """Whether this is a plain crash, in a child that a test has made so as to see how it ends."""
    if finding.kind not in CRASHES or finding.block:
        return False
    with contextlib.suppress(OSError):  # It has taken the flag out of its own argv.
        if _DEATH_TEST_FLAG in Path(f"/proc/{event.pid}/cmdline").read_bytes():
            return True
    modules = {frame.module for frame in finding.stacks["error"].frames}
    return bool(event.circumstances & Circumstance.FORK_CHILD) and any(map(_has_framework, modules))


@cache
def _has_framework(module: str | None) -> bool:
    with (
        contextlib.suppress(OSError, ValueError),
        Path(module or "").open("rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content,
    ):
        return any(content.find(mark) >= 0 for mark in _FRAMEWORK_MARKS)
    return False


def prober_of(program: Path) -> str | None:
    """The build system that runs this, and takes any failure for an answer."""
    folder = program.parent
    if program.name == "conftest" and any(folder.glob("config.log")):
        return (
            "configure" if any((*folder.glob("confdefs.h"), *folder.glob("conftest.c*"))) else None
        )
    if re.fullmatch(r"cmTC_\w+", program.name) and "CMakeFiles" in folder.parts:
        return "CMake"
    if re.fullmatch(r"(sanity\w*|output)\.exe", program.name) and "meson-private" in folder.parts:
        return "Meson"
    return None
