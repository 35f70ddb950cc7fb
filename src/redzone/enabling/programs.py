"""From the name that a user gives to the file that it means."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from redzone.abi.launcher import ORIGINAL_SUFFIX
from redzone.errors import NotExecutableError, RedzoneError


def locate(name: str) -> Path:
    """Here or else on PATH, with links followed. The file need not exist."""
    folder, last_part = os.path.split(name)
    here = Path(os.path.realpath(folder or os.curdir), last_part)
    if last_part and os.path.lexists(f"{here}{ORIGINAL_SUFFIX}"):  # whatever has its name now
        return here
    is_here = os.path.isfile(name)  # noqa: PTH113 - Path.is_file raises where access is denied
    found = Path(os.path.realpath(name if is_here else shutil.which(name) or name))
    if os.path.isdir(found):  # noqa: PTH112
        raise NotExecutableError(f"{found}: is a directory")
    return found


@contextlib.contextmanager
def failures_explained(action: str, program: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_denied = isinstance(error, PermissionError)
        hint = "it takes the file's owner, and a writable folder that allows hard links"
        message = f"cannot {action} {program}: {error.strerror}"
        raise RedzoneError(message, hint if is_denied else None) from error
