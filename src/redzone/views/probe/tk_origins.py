"""Notes the lines that create, configure and lay out Tk widgets.

A setting is a command, such as "pack", or a tuple of it and an option: ("pack", "pady").
"""

from __future__ import annotations

import functools
from typing import Any

from . import hooks, origins

_SIZING_OPTIONS = frozenset(("width", "height", "padx", "pady", "padding"))


def watch(tkinter: Any) -> None:
    hooks.after_call(tkinter.BaseWidget, "__init__", _note_creation)
    hooks.after_call(tkinter.Misc, "configure", _note_configuration)
    for manager in ("pack", "grid", "place"):
        mixin = getattr(tkinter, manager.title())
        hooks.after_call(mixin, f"{manager}_configure", functools.partial(_note_placing, manager))
    for track in ("row", "column"):
        note_track = functools.partial(_note_track, track)
        hooks.after_call(tkinter.Misc, f"grid_{track}configure", note_track)
    for cls, name in (
        *((tkinter.Misc, f"{manager}_propagate") for manager in ("pack", "grid")),
        *((tkinter.Wm, f"wm_{setting}") for setting in ("geometry", "minsize")),
    ):
        hooks.after_call(cls, name, functools.partial(_note_unless_query, name))


def _options(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[str]:
    """tkinter takes options as keywords, in a dictionary, or both."""
    given = [name for each in (*args, *kwargs.values()) if isinstance(each, dict) for name in each]
    return [name.rstrip("_") for name in (*given, *kwargs) if isinstance(name, str)]


def _note_creation(widget: Any, /, *args: Any, **kwargs: Any) -> None:
    origins.note_creation(widget)
    _note_configuration(widget, *args, **kwargs)


def _note_configuration(widget: Any, /, *args: Any, **kwargs: Any) -> None:
    sizing = _SIZING_OPTIONS.intersection(_options(args, kwargs))
    origins.note(widget, *(("configure", name) for name in sizing))


def _note_placing(manager: str, widget: Any, /, *args: Any, **kwargs: Any) -> None:
    origins.note(widget, manager, *((manager, name) for name in _options(args, kwargs)))


def _note_track(track: str, master: Any, /, index: Any, *args: Any, **kwargs: Any) -> None:
    indices = index if isinstance(index, (tuple, list)) else str(index).split()
    names = _options(args, kwargs)
    origins.note(master, *((f"{track} {each}", name) for each in indices for name in names))


def _note_unless_query(command: str, widget: Any, /, *args: Any, **kwargs: Any) -> None:
    if args or kwargs:
        origins.note(widget, command)
