"""Output files: refused before the program starts, and never left half written."""

import os
from pathlib import Path

from redzone.errors import RedzoneError, UsageError


def _is_stream(path: Path) -> bool:
    """/dev/stdout, a FIFO and the like are written to, not replaced."""
    return path.is_relative_to("/dev/fd") or path.parent == Path("/dev") or path.is_fifo()


def require_writable(path: Path) -> None:
    folder = Path(os.path.realpath(path)).parent
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises where access is denied
        cause = "it is a directory"
    elif os.access(path, os.F_OK) and _is_stream(path):
        cause = "" if os.access(path, os.W_OK) else "permission denied"
    elif not os.path.isdir(folder):  # noqa: PTH112
        cause = f"there is no directory {folder}"
    else:
        cause = "" if os.access(folder, os.W_OK | os.X_OK) else f"{folder} is not writable"
    if cause:
        raise UsageError(f"cannot write {path}: {cause}")


def write_atomically(path: Path, text: str) -> None:
    data = text.encode(errors="backslashreplace")
    final = Path(os.path.realpath(path))
    partial = final.with_name(f".redzone-{os.urandom(6).hex()}")
    try:
        if path.exists() and _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        try:
            partial.write_bytes(data)
            partial.replace(final)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RedzoneError(f"cannot write {path}: {error.strerror}") from error
