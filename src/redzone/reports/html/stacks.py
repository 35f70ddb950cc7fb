"""Stores each stack and frame once, however many findings share it."""

from pathlib import PurePath
from typing import Any

from redzone.frames.folding import without_start_up
from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Frame, Stack
from redzone.reports.html.listings import CONTEXT, listings
from redzone.reports.source import is_newer_than_module
from redzone.wording import place


class StackTable:
    def __init__(self) -> None:
        self._frames: dict[Frame, int] = {}
        self._stacks: dict[tuple[int, ...], int] = {}

    def add(self, stack: Stack) -> int:
        frames = tuple(
            self._frames.setdefault(frame, len(self._frames))
            for frame in without_start_up(stack.frames)
        )
        return self._stacks.setdefault(frames, len(self._stacks))

    def tables(self) -> dict[str, Any]:
        sources = listings(self._frames)
        numbers = {file: number for number, file in enumerate(sources)}
        return {
            "stacks": list(self._stacks),
            "frames": [_frame(frame, numbers.get(frame.file or "")) for frame in self._frames],
            "sources": list(sources.values()),
            "context": CONTEXT,
        }


def _frame(frame: Frame, source: int | None) -> dict[str, Any]:
    name = short_name(frame.function or "??")
    view = {
        "name": name,
        "fullName": frame.function != name and frame.function,
        "place": place(frame),
        "line": frame.file and frame.line,
        "module": frame.module and PurePath(frame.module).name,
        "isUsers": users_frame([frame]) is not None,
        "isPython": frame.language == "python",
        "isInlined": frame.inlined,
        "isEdited": source is not None and is_newer_than_module(frame),
    }
    return {key: value for key, value in view.items() if value} | {"source": source}
