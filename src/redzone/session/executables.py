"""Why a program cannot be checked."""

import ctypes
import os
import stat
from typing import NamedTuple

from redzone.abi.session import Executable
from redzone.session.installation import probe


class Obstacle(NamedTuple):
    reason: str
    remedy: str


_OBSTACLES = {
    Executable.STATIC: Obstacle(
        "it is statically linked, so the runtime cannot be preloaded",
        "link it without -static",
    ),
    Executable.OTHER_PROCESSOR: Obstacle(
        "it is a 32-bit program, or built for another processor",
        "build it as a 64-bit program for this machine",
    ),
    Executable.OTHER_LIBC: Obstacle(
        "it uses musl or another C library, not glibc",
        "build it against glibc",
    ),
    Executable.HAS_SANITIZER: Obstacle(
        "it is built with a sanitizer, which has a heap of its own",
        "build it without -fsanitize",
    ),
}
_PRIVILEGED = Obstacle(
    "it is setuid, setgid or has capabilities, so the loader refuses to preload the runtime",
    "check a copy without them",
)
OWN_ALLOCATOR = Obstacle(
    "it has its own allocator (such as jemalloc, tcmalloc or mimalloc), built in or called by name",
    "build it with the system's malloc",
)


def obstacle(path: str) -> Obstacle | None:
    """What the file alone tells. For a script, that of its interpreter."""
    found = _OBSTACLES.get(examine(path)[0])
    return found or (_PRIVILEGED if _gains_privileges(path) else None)


def examine(path: str) -> tuple[Executable, bool]:
    """Also whether it has built-in checks, or a run path for libraries that may."""
    may_need_checks = ctypes.c_bool()
    sort = probe().executable_examine(os.fsencode(path), ctypes.byref(may_need_checks))
    return Executable(sort), may_need_checks.value


def _gains_privileges(path: str) -> bool:
    try:
        status = os.stat(path)  # noqa: PTH116 - the name stays as the user gave it
        if os.statvfs(path).f_flag & os.ST_NOSUID:
            return False
        return bool(
            (status.st_mode & stat.S_ISUID and status.st_uid != os.getuid())
            or (status.st_mode & stat.S_ISGID and status.st_gid != os.getgid())
            or (os.getuid() != 0 and "security.capability" in os.listxattr(path))
        )
    except OSError:
        return False
