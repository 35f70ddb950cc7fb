"""Reads lines of the checked program's source, which may be missing, huge or not a file at all."""

from pathlib import Path

_SIZE_LIMIT = 16 * 1024 * 1024


def read_lines(file: str, first: int, last: int) -> list[str]:
    path = Path(file)
    try:
        if not path.is_file():  # A pipe or a terminal would wait for input.
            return []
        with path.open("rb") as stream:
            data = stream.read(_SIZE_LIMIT)
    except (OSError, ValueError):
        return []
    wanted = data.split(b"\n", last)[first - 1 : last]
    return [line.decode("utf-8-sig", "replace").rstrip().expandtabs(4) for line in wanted]
