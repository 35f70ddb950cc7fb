"""Output files: refused before the program starts, and never left half written."""

import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from redzone.errors import RedzoneError, UsageError

_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def is_stream(path: Path) -> bool:
    """/dev/stdout, a FIFO and the like are written to, not replaced."""
    if not os.access(path, os.F_OK):
        return False
    is_descriptor = path.is_relative_to("/dev/fd") or path.parent == Path("/dev")
    return is_descriptor or path.is_fifo() or path.is_char_device()


def require_writable(path: Path) -> None:
    if path.name == "-":
        raise UsageError(
            "'-' is not taken as a file's name", "for standard output, give /dev/stdout"
        )
    if cause := _obstacle(path):
        raise UsageError(f"cannot write {path}: {cause}")


def _obstacle(path: Path) -> str | None:
    final = Path(os.path.realpath(path))
    try:
        with contextlib.suppress(FileNotFoundError):
            if stat.S_ISDIR(path.stat().st_mode):
                return "it is a directory"
            if not os.access(path, os.W_OK):
                return "permission denied"
        if is_stream(path):
            return None
        if _is_program(final):  # As when --json is taken for a switch.
            return "it is a program"
        if not final.parent.is_dir():
            return f"there is no directory {final.parent}"
    except OSError as error:
        return error.strerror
    return obstacle_in(final.parent)


def _is_program(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK | os.X_OK):
        return False
    with path.open("rb") as file:
        return file.read(4).startswith((b"\x7fELF", b"#!"))


def obstacle_in(folder: Path) -> str | None:
    """Why no file can be made there. Only trying tells: permissions say yes to root in /proc."""
    probe = _partial_in(folder)
    try:
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        return f"{folder} is not writable ({error.strerror})"
    return None


def _partial_in(folder: Path) -> Path:
    return folder / f".redzone-{os.urandom(6).hex()}"


def write_atomically(path: Path, text: str | Iterable[str], *, is_private: bool = False) -> None:
    """A private file holds a program's arguments or memory, so only owner and group may read it."""
    pieces = [text] if isinstance(text, str) else text
    data = (piece.encode(errors="backslashreplace") for piece in pieces)
    allowed = 0o660 if is_private else 0o7777
    try:
        if is_stream(path):
            # Opened anew, a redirected stream would have a position of its own, and be overwritten.
            descriptor = _STANDARD_STREAMS.get(str(path))
            with open(descriptor or path, "ab", closefd=not descriptor) as stream:
                stream.writelines(data)
            return
        # A report that its owner has made private, or shared, stays so.
        mode = stat.S_IMODE(path.stat().st_mode) & allowed if path.exists() else None
        replace_file(Path(os.path.realpath(path)), data, 0o666 & allowed if mode is None else mode)
        if mode is not None:
            with contextlib.suppress(OSError):  # Some file systems have no modes.
                path.chmod(mode)
    except OSError as error:
        raise RedzoneError(f"cannot write {path}: {error.strerror}") from error


def replace_file(path: Path, data: bytes | Iterable[bytes], mode: int) -> None:
    """A link in its place is replaced, not followed."""
    partial = _partial_in(path.parent)
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
