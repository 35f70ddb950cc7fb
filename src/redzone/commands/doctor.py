"""`redzone doctor`"""

import io
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from redzone.arguments import Parser
from redzone.errors import RedzoneError
from redzone.session.free_memory import FreeMemory
from redzone.session.run import run_checked
from redzone.settings.options import Settings

_FIRST_KERNEL = {"move": (6, 8), "markers": (6, 13), "mprotect": (0, 0)}
_SPEED = {"move": "the fastest", "markers": "about half as fast", "mprotect": "the slowest"}


class Check(NamedTuple):
    subject: str
    is_fine: bool
    detail: str


def main(words: list[str]) -> int:
    Parser(
        "redzone doctor",
        usage="redzone doctor",
        description="Show what this kernel and toolchain allow, and how to get the rest.",
        example="redzone doctor",
    ).parse(words)
    backends = [_backend(name) for name in _FIRST_KERNEL]
    for check in (*_system(), *backends, *_limits(), *_tools()):
        print(f"{'ok' if check.is_fine else 'no':<4}{check.subject:<18}{check.detail}")
    best = next((check.subject for check in backends if check.is_fine), None)
    if best is None:
        raise RedzoneError("no program can be checked here", "see the lines marked 'no' above")
    print(f"\nredzone run will use the {best}.")
    return 0


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _system() -> Iterator[Check]:
    system = os.uname()
    page = os.sysconf("SC_PAGE_SIZE") // 1024
    yield Check("kernel", True, f"Linux {system.release}, {system.machine}, {page} KB pages")
    libc = os.confstr("CS_GNU_LIBC_VERSION") or "not glibc"
    is_recent = _version(libc) >= (2, 35)
    yield Check("C library", is_recent, libc if is_recent else f"{libc}: glibc 2.35 is needed")


def _backend(name: str) -> Check:
    """Tries it on a real process, since a sandbox may refuse what the kernel has."""
    subject = f"{name} backend"
    try:
        command = [sys.executable, "-I", "-S", "-c", ""]
        status = run_checked(Settings(guard_backend=name), command, io.StringIO())
    except RedzoneError as error:
        return Check(subject, False, _why_unavailable(name) or str(error))
    if status:
        return Check(subject, False, f"a trial run ended with status {status}")
    return Check(subject, True, _SPEED[name])


def _why_unavailable(name: str) -> str | None:
    if _version(os.uname().release) < _FIRST_KERNEL[name]:
        return "needs Linux {}.{} or later".format(*_FIRST_KERNEL[name])
    if name != "move":
        return None
    if re.search(r"^Seccomp:\s+2", Path("/proc/self/status").read_text(), re.M):
        return "a seccomp filter refuses it: allow userfaultfd in the container's profile"
    return "the kernel refuses userfaultfd: it needs CONFIG_USERFAULTFD"


def _limits() -> Iterator[Check]:
    budget = FreeMemory().now() // 2
    blocks = budget // os.sysconf("SC_PAGE_SIZE")
    yield Check("memory", True, f"{budget >> 20:,} MB for guarded blocks: {blocks:,} live at once")
    mappings = int(Path("/proc/sys/vm/max_map_count").read_text())
    yield Check("mappings", True, f"vm.max_map_count is {mappings:,}; it limits only mprotect")


def _tools() -> Iterator[Check]:
    for names, purpose in ((("gcc", "clang"), "to build with -g"), (("gdb",), "to debug")):
        found = [path for name in names if (path := shutil.which(name))]
        for path in found:
            answer = subprocess.run([path, "--version"], capture_output=True, text=True)
            yield Check(Path(path).name, answer.returncode == 0, answer.stdout.partition("\n")[0])
        if not found:
            yield Check(names[0], False, f"not on PATH: install {' or '.join(names)} {purpose}")
