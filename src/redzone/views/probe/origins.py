"""Remembers the source line that created each widget, without touching or keeping the widget."""

from __future__ import annotations

import functools
import os
import sys
import weakref
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

_NOT_THE_PROGRAM = {"PySide6", "PyQt6", "tkinter", __package__}
_origins: dict[int, tuple[weakref.ref[Any], dict[str, Any]]] = {}


def after_init(cls: Any, callback: Callable[[Any], None]) -> None:
    """Call `callback` with each new instance of `cls`."""
    own_init = vars(cls).get("__init__")

    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        if own_init is None:
            super(cls, self).__init__(*args, **kwargs)
        else:
            own_init(self, *args, **kwargs)
        callback(self)

    if isinstance(own_init, FunctionType):  # PySide6 cannot be introspected while it is imported.
        functools.update_wrapper(__init__, own_init)
    cls.__init__ = __init__


def record(widget: Any) -> None:
    # A subclass's `super().__init__()` is not where the widget was asked for.
    constructors = [
        getattr(vars(cls).get("__init__"), "__code__", None) for cls in type(widget).__mro__
    ]
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and (
        frame.f_code in constructors
        or str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_PROGRAM
    ):
        frame = frame.f_back
    if frame is None:
        return
    file = frame.f_code.co_filename
    source = {
        "file": file if file.startswith("<") else os.path.abspath(file),  # noqa: PTH100
        "line": frame.f_lineno,
        "function": frame.f_code.co_name,
    }
    key, forget = id(widget), _origins.pop
    _origins[key] = weakref.ref(widget, lambda _: forget(key, None)), source


def source_of(widget: Any) -> dict[str, Any] | None:
    return _origins[id(widget)][1] if id(widget) in _origins else None


def live_widgets() -> list[Any]:
    widgets = (reference() for reference, _ in list(_origins.values()))
    return [widget for widget in widgets if widget is not None]
