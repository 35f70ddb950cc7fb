"""Where log_path in ASAN_OPTIONS sends each finding: a file for each process, or a stream."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.errors import RedzoneError
from redzone.output_files import require_writable

if TYPE_CHECKING:
    from redzone.model import Finding

_STREAMS = ("stderr", "stdout")


def require_log(log_path: str) -> None:
    if log_path not in (*_STREAMS, os.devnull):
        require_writable(Path(f"{log_path}.PID"))


def add_to_log(log_path: str, finding: "Finding") -> None:
    from redzone.reports.asan_text import asan_text

    text = asan_text(finding)
    path = f"{log_path}.{finding.process.pid if finding.process else 0}"
    try:
        if log_path in _STREAMS:
            print(text, end="", file=getattr(sys, log_path), flush=True)
        elif log_path != os.devnull:
            # Its name is easy to guess, and its folder is often /tmp.
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(path, flags, 0o640), "wb") as file:
                file.write(text.encode())
    except OSError as error:
        raise RedzoneError(f"cannot write {path}: {error.strerror}") from error
