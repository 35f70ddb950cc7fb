"""Walks a recorded stack as gdb walks a thread's."""

from __future__ import annotations

import contextlib
from typing import Any

import gdb


class Walk:
    def __init__(self, stack: dict[str, Any]) -> None:
        self._title, self._frames, self._level = stack["title"], stack["frames"], stack["level"]

    def backtrace(self) -> None:
        gdb.write(f"{self._title}:\n")
        for level, frame in enumerate(self._frames):
            gdb.write(f"{'>' if level == self._level else ' '} #{level:<2} {frame['title']}\n")

    def move(self, steps: int) -> None:
        level = max(min(self._level + steps, len(self._frames) - 1), 0)
        if steps and level == self._level:
            raise gdb.GdbError(
                f"redzone: this is the {'outer' if steps > 0 else 'inner'}most frame"
            )
        self.select(level)

    def select(self, level: int) -> None:
        if not 0 <= level < len(self._frames):
            raise gdb.GdbError(f"redzone: that stack has no frame {level}")
        self._level, frame = level, self._frames[level]
        gdb.write(f"#{level:<2} {frame['title']}\n")
        if frame["file"] and frame["line"]:
            _show_source(frame["file"], frame["line"])


def _show_source(file: str, line: int) -> None:
    """Through gdb where it knows the file, so that its `list` and source paths apply."""
    first, last = max(line - 2, 1), line + 2
    listing = ""
    with contextlib.suppress(gdb.error):
        if file.isprintable() and '"' not in file:
            listing = gdb.execute(f'list "{file}":{first},{last}', to_string=True)
    with contextlib.suppress(OSError):
        if not listing:  # as for a Python frame
            with open(file, errors="replace") as source:  # noqa: PTH123
                lines = zip(range(1, last + 1), source)  # noqa: B905 - gdb's Python may be old
                listing = "".join(f"{at}\t{text}" for at, text in lines if at >= first)
    for text in listing.splitlines():
        shown = "".join(char if char.isprintable() or char == "\t" else "?" for char in text)
        mark = ">" if text.startswith(f"{line}\t") else " "
        gdb.write(f"{mark} {shown}\n")
