"""Reads lines of the checked program's source, which may be missing, huge or not a file at all."""

import contextlib
import hashlib
import os
import stat
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

_SIZE_LIMIT = 16 * 1024 * 1024
_readable: ContextVar[Mapping[str, bool] | None] = ContextVar("readable", default=None)


@contextlib.contextmanager
def reading_only(files: Mapping[str, bool]) -> Iterator[None]:
    """For a saved report, which can name any file. Others then count as missing.

    With each file comes whether its content is new to the runs in the report.
    """
    token = _readable.set(files)
    try:
        yield
    finally:
        _readable.reset(token)


def is_new_to_report(file: str) -> bool:
    return (_readable.get() or {}).get(file, False)


def _version_of(file: str) -> object:
    """It changes with the file. None if that may not be read."""
    readable = _readable.get()
    if readable is not None and file not in readable:
        return None
    try:
        status = os.stat(file)  # noqa: PTH116 - a Path for each quoted line would be slow
    except (OSError, ValueError):
        return None
    is_plain = stat.S_ISREG(status.st_mode)  # A pipe or a terminal would wait for input.
    return (status.st_ino, status.st_ctime_ns, status.st_size) if is_plain else None


def _content(file: str) -> bytes:
    with contextlib.suppress(OSError), Path(file).open("rb") as stream:
        return stream.read(min(os.fstat(stream.fileno()).st_size, _SIZE_LIMIT))
    return b""


def digest_of(file: str) -> str | None:
    version = _version_of(file)
    return _digest(file, version) if version else None


@lru_cache(maxsize=4096)
def _digest(file: str, _version: object) -> str | None:
    return hashlib.sha256(data).hexdigest()[:16] if (data := _content(file)) else None


def read_lines(file: str, first: int, last: int) -> list[str]:
    version = _version_of(file)
    wanted = _lines(file, version)[first - 1 : last] if version else []
    return [line.decode(errors="replace").rstrip().expandtabs(4) for line in wanted]


@lru_cache(maxsize=16)
def _lines(file: str, _version: object) -> list[bytes]:
    return data.removeprefix(BOM_UTF8).split(b"\n") if (data := _content(file)) else []
