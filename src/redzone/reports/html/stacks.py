"""Stores each stack and frame once, however many findings share it."""

from pathlib import PurePath
from typing import Any

from redzone.frames.folding import without_start_up
from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Frame, Stack
from redzone.reports.html.folds import folds
from redzone.reports.html.listings import CONTEXT, listings
from redzone.reports.source import doubt_about
from redzone.wording import brief_place, place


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
        frames = list(self._frames)
        is_users = [users_frame([frame]) is not None for frame in frames]
        return {
            "stacks": list(self._stacks),
            "folds": [
                folds([frames[at] for at in stack], [is_users[at] for at in stack])
                for stack in self._stacks
            ],
            "frames": [
                _frame(frame, is_own, numbers.get(frame.file or ""))
                for frame, is_own in zip(frames, is_users, strict=True)
            ],
            "sources": list(sources.values()),
            "context": CONTEXT,
        }


def _frame(frame: Frame, is_users: bool, source: int | None) -> dict[str, Any]:
    name = short_name(frame.function or "??")
    doubt = source is not None and doubt_about(frame)
    view = {
        "name": name,
        "fullName": frame.function != name and frame.function,
        "place": place(frame),
        "briefPlace": brief_place(frame),
        "line": frame.file and frame.line,
        "module": frame.module and PurePath(frame.module).name,
        "isUsers": is_users,
        "isPython": frame.language == "python",
        "isInlined": frame.inlined,
        "doubt": doubt and f"{PurePath(frame.file or '').name} {doubt}",
    }
    return {key: value for key, value in view.items() if value} | {"source": source}
