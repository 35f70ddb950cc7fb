"""Reads the small text files that users write by hand."""

import contextlib
import io
import os
import stat
from collections.abc import Collection
from pathlib import Path

from redzone.errors import UsageError

SIZE_LIMIT = 1024 * 1024


def read_text(path: Path) -> str:
    return as_text(read_start(path), path)


def read_start(path: Path) -> bytes:
    """Just enough to tell that a file is too large. Pipes, as from `<(...)`, are read too."""
    try:
        with path.open("rb") as file:
            return file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error


def as_text(data: bytes, path: Path) -> str:
    """Without a byte order mark, and with plain line ends."""
    if len(data) > SIZE_LIMIT:
        raise UsageError(f"cannot read {path}: it is larger than the limit of 1 MiB")
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text", "save the file as UTF-8") from error


def other_writers(path: Path, trusted: Collection[int]) -> str | None:
    """Who can change the file, apart from root, this user and the `trusted` ones."""
    try:
        status, link = path.stat(), path.lstat()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if strangers := {status.st_uid, link.st_uid} - {0, os.geteuid(), *trusted}:
        return f"it belongs to user {min(strangers)}"
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_mode & stat.S_IWOTH:
        return "it is writable by everyone"
    if status.st_mode & stat.S_IWGRP and not _group_is_the_owner_alone(path, status):
        return "it is writable by its group"
    return None


def _group_is_the_owner_alone(path: Path, status: os.stat_result) -> bool:
    """Many systems give each user a group, and make new files writable by it."""
    import grp
    import pwd

    with contextlib.suppress(OSError):
        if "system.posix_acl_access" in os.listxattr(path):  # The group's bits then cover users.
            return False
    try:
        group, owner = grp.getgrgid(status.st_gid), pwd.getpwuid(status.st_uid).pw_name
    except KeyError:  # A container knows no names.
        return status.st_gid == status.st_uid
    return {group.gr_name, *group.gr_mem} == {owner}
