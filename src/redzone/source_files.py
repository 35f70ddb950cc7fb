"""Reads lines of the checked program's source, which may be missing, huge or not a file at all."""

import contextlib
import hashlib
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


def _may_read(file: str) -> bool:
    readable = _readable.get()
    # A pipe or a terminal would wait for input.
    return (readable is None or file in readable) and Path(file).is_file()


def read_source(file: str) -> bytes:
    with contextlib.suppress(OSError, ValueError):
        if _may_read(file):
            with Path(file).open("rb") as stream:
                return stream.read(_SIZE_LIMIT)
    return b""


def digest_of(file: str) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        if _may_read(file):
            status = Path(file).stat()
            return _digest_of_version(file, (status.st_ino, status.st_ctime_ns, status.st_size))
    return None


@lru_cache(maxsize=4096)
def _digest_of_version(file: str, _version: object) -> str | None:
    return hashlib.sha256(data).hexdigest()[:16] if (data := read_source(file)) else None


def read_lines(file: str, first: int, last: int) -> list[str]:
    data = read_source(file)
    wanted = data.split(b"\n", last)[first - 1 : last] if data else []
    return [line.decode("utf-8-sig", "replace").rstrip().expandtabs(4) for line in wanted]
