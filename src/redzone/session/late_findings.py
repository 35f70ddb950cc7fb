"""Where the text goes for a process that reports by itself and has no stderr, as a daemon does."""

import io
import os
import sys
import tempfile
from pathlib import Path
from typing import TextIO


def late_findings_path(pid: object) -> Path:
    return Path(tempfile.gettempdir(), f"redzone-{pid}.txt")


class FileOnDemand(io.TextIOBase):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_wanted = True

    def discard_the_rest(self) -> None:
        """The summary of a clean run is not worth a file."""
        self._is_wanted = False

    def write(self, text: str) -> int:
        if not self._is_wanted:
            return len(text)
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
        with os.fdopen(os.open(self._path, flags, 0o600), "w", errors="backslashreplace") as file:
            if os.fstat(file.fileno()).st_uid != os.geteuid():  # planted, in a shared directory
                raise PermissionError(self._path)
            return file.write(text)


def text_destination(pid: int) -> TextIO:
    if sys.stderr and not os.path.samestat(os.fstat(2), Path(os.devnull).stat()):
        return sys.stderr
    return FileOnDemand(late_findings_path(pid))  # type: ignore[return-value]
