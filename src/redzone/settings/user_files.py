"""Reads the small text files that users write by hand."""

from pathlib import Path

from redzone.errors import UsageError

SIZE_LIMIT = 1024 * 1024


def read_text(path: Path) -> str:
    """The file's text, without a byte order mark. Pipes, as from `<(...)`, are read too."""
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > SIZE_LIMIT:
        raise UsageError(f"cannot read {path}: it is larger than the limit of 1 MiB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text", "save the file as UTF-8") from error
