"""`redzone doctor`"""

import io
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from redzone.arguments import Parser
from redzone.errors import RedzoneError
from redzone.inserted import IS_SUPPORTED, cache
from redzone.plain_text import printable
from redzone.reports.json_reader import read_report
from redzone.session.free_memory import FreeMemory
from redzone.session.installation import own_command
from redzone.session.run import run_checked
from redzone.settings.options import Settings

_FIRST_KERNEL = {"move": (6, 8), "markers": (6, 13)}
_SPEED = {"move": "the fastest", "markers": "about half as fast", "mprotect": "the slowest"}


class Check(NamedTuple):
    subject: str
    is_fine: bool
    detail: str


def main(words: list[str]) -> int:
    Parser(
        "redzone doctor",
        usage="redzone doctor",
        description="Show what works on this machine, and how to get the rest.",
        example="redzone doctor",
    ).parse(words)
    _show(_system())
    # Every kernel has this one, so its error is about something else, and says what.
    fallback = _backend("mprotect")
    backends = [*map(_newer_backend, _FIRST_KERNEL), fallback]
    _show(itertools.chain(_inserted_checks(), backends, _limits(), _tools()))
    best = next((check.subject for check in backends if check.is_fine), None)
    if best is None:
        raise RedzoneError("no program can be checked here", "see the lines marked 'no' above")
    print(f"\nredzone run will use the {best}.")
    return 0


def _show(checks: Iterator[Check]) -> None:
    for check in checks:
        print(f"{'ok' if check.is_fine else 'no':<4}{check.subject:<18}{check.detail}", flush=True)


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _system() -> Iterator[Check]:
    system = os.uname()
    page = os.sysconf("SC_PAGE_SIZE") // 1024
    yield Check("kernel", True, f"Linux {system.release}, {system.machine}, {page} KB pages")
    libc = os.confstr("CS_GNU_LIBC_VERSION") or "not glibc"
    is_recent = _version(libc) >= (2, 28)
    yield Check("C library", is_recent, libc if is_recent else f"{libc}: glibc 2.28 is needed")


def _backend(name: str) -> Check:
    """Tries it on a real process, since a sandbox may refuse what the kernel has."""
    command = [sys.executable, "-I", "-S", "-c", ""]
    status = run_checked(
        Settings(inserted_checks=False, guard_backend=name), command, io.StringIO()
    )
    detail = f"a trial run ended with status {status}" if status else _SPEED[name]
    return Check(f"{name} backend", status == 0, detail)


def _inserted_checks() -> Iterator[Check]:
    if not IS_SUPPORTED:
        yield Check("inserted checks", False, "only on x86-64; every block gets a guard page")
        return
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "trial.json")
        run_checked(Settings(json=report), ["true"], io.StringIO())
        is_fine = any(each.checked for each in read_report(report).coverage.code)
    refusal = "this system refuses to let code be changed; every block gets a guard page"
    yield Check("inserted checks", is_fine, "they see each heap access" if is_fine else refusal)
    yield Check(
        "cache", True, f"{printable(cache.description())}; `redzone cache --clear` empties it"
    )


def _newer_backend(name: str) -> Check:
    try:
        return _backend(name)
    except RedzoneError as error:
        return Check(f"{name} backend", False, _why_unavailable(name) or str(error))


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
    """Each is tried, since being on PATH does not make it recent or complete enough."""
    compilers = [name for name in ("gcc", "clang") if shutil.which(name)]
    yield from map(_compiler, compilers)
    if not compilers:
        yield Check("gcc", False, "not on PATH: install gcc or clang, for `redzone cc`")
    if shutil.which("gdb"):
        trial = ["gdb", "-nx", "-batch", "-ex", "python pass"]
        yield _tried("gdb", trial, "`redzone debug` and --log need one that is built with Python")
    else:
        yield Check("gdb", False, "not on PATH: install it for `redzone debug` and --log")


def _compiler(name: str) -> Check:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "trial.c")
        source.write_text("int main(void) { return 0; }\n")
        trial = ["env", f"REDZONE_CC={name}", *own_command(), "cc", str(source), f"-o{folder}/a"]
        return _tried(name, trial, "`redzone cc` fails with it; it needs gcc 12 or clang 14")


def _tried(name: str, trial: list[str], need: str) -> Check:
    answer = subprocess.run([name, "--version"], capture_output=True, text=True, errors="replace")
    version = answer.stdout.partition("\n")[0]
    works = subprocess.run(trial, capture_output=True).returncode == 0
    return Check(name, works, version if works else f"{version}: {need}")
