"""Reads lines of the checked program's source, which may be missing, huge or not a file at all."""

import contextlib
from collections.abc import Container, Iterator
from contextvars import ContextVar
from pathlib import Path

_SIZE_LIMIT = 16 * 1024 * 1024
_readable: ContextVar[Container[str] | None] = ContextVar("readable", default=None)


@contextlib.contextmanager
def reading_only(files: Container[str]) -> Iterator[None]:
    """For a saved report, which can name any file. Others then count as missing."""
    token = _readable.set(files)
    try:
        yield
    finally:
        _readable.reset(token)


def read_source(file: str) -> bytes:
    path, readable = Path(file), _readable.get()
    with contextlib.suppress(OSError, ValueError):
        # A pipe or a terminal would wait for input.
        if (readable is None or file in readable) and path.is_file():
            with path.open("rb") as stream:
                return stream.read(_SIZE_LIMIT)
    return b""


def read_lines(file: str, first: int, last: int) -> list[str]:
    data = read_source(file)
    wanted = data.split(b"\n", last)[first - 1 : last] if data else []
    return [line.decode("utf-8-sig", "replace").rstrip().expandtabs(4) for line in wanted]
