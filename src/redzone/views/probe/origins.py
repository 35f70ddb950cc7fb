"""Remembers the lines that created and set up each widget, without touching or keeping it.

A *setting* is any key that a toolkit's hooks and its rules agree on, such as a setter's name.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sys
import weakref
from collections.abc import Container, Hashable, Iterable
from types import FrameType
from typing import Any, NamedTuple

CREATED = "created"
_NOT_THE_PROGRAM = {"PySide6", "PyQt6", "tkinter", __package__}
_turns = itertools.count()


class _Line(NamedTuple):
    turn: int
    file: str
    line: int
    function: str


_history: dict[int, tuple[weakref.ref[Any], dict[Hashable, _Line]]] = {}


def note_creation(widget: Any, settings: Iterable[Hashable] = ()) -> None:
    # A subclass's `super().__init__()` is not where the widget was asked for.
    constructors = [
        getattr(vars(cls).get("__init__"), "__code__", None) for cls in type(widget).__mro__
    ]
    _remember(widget, [CREATED], _programs_line(constructors))
    note(widget, *settings)


def note(widget: Any, *settings: Hashable) -> None:
    """The program's current line has changed these settings."""
    if settings:
        _remember(widget, settings, _programs_line())


def source_of(widget: Any) -> dict[str, Any] | None:
    return last_set(widget, CREATED)


def last_set(widget: Any, *settings: Hashable) -> dict[str, Any] | None:
    """The last line to change any of the settings."""
    return latest(*((widget, each) for each in settings))


def latest(*settings: tuple[Any, Hashable]) -> dict[str, Any] | None:
    """As `last_set`, for the settings of several widgets."""
    lines = (_history[id(widget)][1].get(key) for widget, key in settings if id(widget) in _history)
    last = max(filter(None, lines), default=None)
    return last and {"file": last.file, "line": last.line, "function": last.function}


def live_widgets() -> list[Any]:
    widgets = (reference() for reference, _ in list(_history.values()))
    return [widget for widget in widgets if widget is not None]


def _programs_line(skipped: Container[object] = ()) -> _Line | None:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and (
        str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_PROGRAM
        or frame.f_code in skipped
    ):
        frame = frame.f_back
    if frame is None:
        return None
    code = frame.f_code
    return _Line(next(_turns), _absolute(code.co_filename), frame.f_lineno, code.co_name)


@functools.lru_cache(maxsize=1024)
def _absolute(file: str) -> str:
    with contextlib.suppress(OSError):  # The current directory has been removed.
        return file if file.startswith("<") else os.path.abspath(file)  # noqa: PTH100
    return file


def _remember(widget: Any, settings: Iterable[Hashable], line: _Line | None) -> None:
    if line is None:
        return
    key, forget = id(widget), _history.pop
    if key not in _history:
        _history[key] = weakref.ref(widget, lambda _: forget(key, None)), {}
    _history[key][1].update(dict.fromkeys(settings, line))
