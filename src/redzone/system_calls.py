"""What `os` lacks in a Python that was built for old systems, as conda's and manylinux's are."""

import ctypes
import os

_CLOSE_ON_EXEC = 1
_PIDFD_OPEN = 434  # on every processor

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def memfd_create(name: str) -> int:
    return _checked(_libc.memfd_create(name.encode(), _CLOSE_ON_EXEC))


def pidfd_open(pid: int) -> int:
    return _checked(_libc.syscall(_PIDFD_OPEN, pid, 0))
