"""Puts a launcher in a program's place, and the program back.

The original is never copied or written: it gains a second name, and later takes back its first.
After every step, the program's path holds either the program or a complete launcher, and the files
alone say what has happened.
"""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from redzone.enabling.launcher import is_binary, is_launcher, original_of, read_record
from redzone.errors import RedzoneError


class State(StrEnum):
    ENABLED = "enabled"
    NOT_ENABLED = "not enabled"
    INTERRUPTED = "interrupted"
    REBUILT = "rebuilt"
    REPLACED = "replaced"  # by what is no build: a script, or what a failed copy has left
    DELETED = "deleted"
    BROKEN = "broken"  # a launcher without its original


def _draft_of(program: Path) -> Path:
    return program.with_name(f".{program.name}.redzone-draft")


def state_of(program: Path) -> State:
    original = original_of(program)
    if is_launcher(program):
        return State.ENABLED if original.exists() else State.BROKEN
    if not os.path.lexists(program):
        return State.DELETED
    if not original.exists():
        return State.INTERRUPTED if _draft_of(program).exists() else State.NOT_ENABLED
    if program.exists() and program.samefile(original):
        return State.INTERRUPTED
    return State.REBUILT if is_binary(program) else State.REPLACED


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Against another `enable` or `disable`."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with contextlib.suppress(OSError):  # Network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def require_sound(program: Path) -> None:
    state = state_of(program)
    if state == State.BROKEN:
        raise RedzoneError(
            f"{program} is only a launcher: {original_of(program)} is missing",
            "put that file back, or build the program again",
        )
    if state == State.REPLACED:
        raise RedzoneError(
            f"{program} is no longer a binary, so {original_of(program)} may be the only one",
            f"move {program.name} away and run redzone disable, or build the program again",
        )


def install(program: Path, launcher: bytes) -> None:
    draft = _draft_of(program)
    was_enabled = is_launcher(program)
    if not was_enabled:
        restore(program)
    before = program.stat()
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            file.write(launcher)
            file.flush()
            _copy_owner(before, file.fileno())
            # With its times too, so that make still sees what is out of date.
            shutil.copystat(program, draft)
            os.fsync(file.fileno())
        if not was_enabled:
            original_of(program).hardlink_to(program)
        now = program.stat()
        if (now.st_ino, now.st_mtime_ns) != (before.st_ino, before.st_mtime_ns):
            raise RedzoneError(f"{program} was rebuilt just now", "enable it again")
        draft.replace(program)
    finally:
        draft.unlink(missing_ok=True)
        if not is_launcher(program):
            _drop_original(program)


def _copy_owner(status: os.stat_result, descriptor: int) -> None:
    os.fchown(descriptor, status.st_uid, -1)
    try:
        os.fchown(descriptor, -1, status.st_gid)
    except PermissionError:  # An owner need not be in the file's group.
        if status.st_mode >> 3 & 0o7 != status.st_mode & 0o7:  # It would change who may run it.
            raise


def restore(program: Path) -> None:
    """From any state that `require_sound` accepts."""
    original = original_of(program)
    # A link to the original is nothing without it.
    if is_launcher(program) or os.path.realpath(program) == str(original):
        original.replace(program)
    elif original.exists():
        with contextlib.suppress(FileExistsError):  # A link, unlike a rename, overwrites nothing.
            program.hardlink_to(original)
        _drop_original(program)
    if _draft_of(program).exists():
        _draft_of(program).unlink()


def _drop_original(program: Path) -> None:
    """Another build, or the same file, has the program's name."""
    original = original_of(program)
    if not os.path.lexists(original):
        return
    # Whoever renamed the launcher to `server.old` meant to keep that build.
    for other in program.parent.iterdir():
        with contextlib.suppress(OSError, RedzoneError):
            is_stranded = (
                os.access(other, os.X_OK)
                and not other.is_symlink()
                and state_of(other) == State.BROKEN
            )
            if is_stranded and Path(read_record(other).program).name == program.name:
                original.replace(other)
                return
    original.unlink()
