"""Reads Tk widgets through Tcl, which also reaches those that Python did not create."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from typing import Any

from . import origins
from .records import Source

_HOSTS = ("Canvas", "Text", "Panedwindow")
_options_by_class: dict[str, set[str]] = {}


class Widget:
    def __init__(self, tcl: Any, path: str) -> None:
        self.tcl = tcl
        self.path = path
        self.python_object: Any = None
        # On a page that is not on show, these name its stand-in's outside and inside.
        self.geometry_path = self.interior_path = path

    def set_at(self, command: str, *options: str) -> Source:
        """The last line to give one of the options to the command, or else to run it at all."""
        given = origins.last_set(self.python_object, *((command, each) for each in options))
        return given or origins.last_set(self.python_object, command)

    def words(self, *command: object) -> list[str]:
        return [str(word) for word in self.tcl.splitlist(self.tcl.call(*command))]

    def settings(self, *command: object) -> dict[str, Any]:
        """The result of a command that returns `-option value` pairs."""
        words = self.tcl.splitlist(self.tcl.call(*command))
        return {str(words[at])[1:]: words[at + 1] for at in range(0, len(words), 2)}

    def info(self, what: str) -> str:
        return str(self.tcl.call("winfo", what, self.path))

    def number(self, what: str) -> int:
        return int(self.tcl.call("winfo", what, self.path))

    def has_stand_in(self) -> bool:
        return self.geometry_path != self.path

    def geometry(self, what: str) -> int:
        return int(self.tcl.call("winfo", what, self.geometry_path))

    def corner(self) -> list[int]:
        """On the screen."""
        return [self.geometry("rootx"), self.geometry("rooty")]

    def size(self) -> list[int]:
        return [self.geometry("width"), self.geometry("height")]

    def requested(self) -> list[int]:
        return [self.number("reqwidth"), self.number("reqheight")]

    def is_window(self) -> bool:
        return self.info("toplevel") == self.path

    def children(self) -> list[Widget]:
        """From the bottom of the stacking order to the top."""
        return [Widget(self.tcl, path) for path in self.words("winfo", "children", self.path)]

    def guests(self) -> list[str]:
        """The widgets that this one lays out by its own means. They need not be its children."""
        if self.kind == "TNotebook":
            return self.words(self.path, "tabs")
        if self.kind in ("Panedwindow", "TPanedwindow"):
            return self.words(self.path, "panes")
        if self.kind == "Text":
            return self.words(self.path, "window", "names")
        if self.option("labelwidget"):
            return [self.option("labelwidget")]
        return list(self.window_items()) if self.kind == "Canvas" else []

    def window_items(self) -> dict[str, str]:
        """The item that holds each widget on a canvas."""
        script = (
            """w {lmap item [$w find all] {if {[$w type $item] ne "window"} continue; set item}}"""
        )
        items = self.words("apply", script, self.path)
        held = {self.attempt(self.path, "itemcget", item, "-window"): item for item in items}
        return {path: item for path, item in held.items() if path}

    def descendants(self) -> Iterator[Widget]:
        yield self
        for child in self.children():
            yield from child.descendants()

    @functools.cached_property
    def kind(self) -> str:
        kind = self.info("class")
        # A window or a frame may take any class name, without the commands that go with it.
        if self.path == "." or (kind in _HOSTS and "-container" in self._option_names()):
            return "Tk" if self.path == "." else "Frame"
        return kind

    def _option_names(self) -> set[str]:
        listing = self.tcl.splitlist(self.attempt(self.path, "configure"))
        return {each.partition(" ")[0] for each in listing}

    @functools.cached_property
    def manager(self) -> str:
        return self.info("manager")

    @functools.cached_property
    def placing(self) -> dict[str, Any]:
        """The pack, grid or place options."""
        if self.manager not in ("pack", "grid", "place"):
            return {}
        return self.settings(self.manager, "info", self.path)

    def attempt(self, *command: object) -> str:
        """The command's result, or "" if it fails. Themed widgets accept any value unchecked."""
        try:
            return self.text(self.tcl.call(*command))
        except sys.modules["tkinter"].TclError:
            return ""

    def option(self, name: str) -> str:
        """The option's value, or "" if this kind of widget lacks it."""
        # Editors intercept their widget's commands, and may log those that fail.
        if self.kind not in _options_by_class:
            _options_by_class[self.kind] = self._option_names()
        known = f"-{name}" in _options_by_class[self.kind]
        return self.attempt(self.path, "cget", f"-{name}") if known else ""

    def styled(self, name: str) -> str:
        """An option that a themed widget may leave to its style."""
        value = self.option(name)
        if value or not self.is_themed():
            return value
        style = self.option("style") or self.kind
        return self.text(self.tcl.call("ttk::style", "lookup", style, f"-{name}"))

    def text(self, value: Any) -> str:
        """tkinter turns whatever Tcl has once used as a list into a tuple, text included."""
        if not isinstance(value, tuple):
            return str(value)
        return str(self.tcl.call("string", "range", value, 0, "end"))

    def is_themed(self) -> bool:
        return self.kind == "Treeview" or (self.kind[:1] == "T" and self.kind[1:2].isupper())

    def pixels(self, distances: Any) -> list[int]:
        """Screen distances such as `2m` or `{10 0}`."""
        if isinstance(distances, int):
            return [distances]
        parts = self.text(distances).split()
        return [int(self.attempt("winfo", "pixels", self.path, part) or 0) for part in parts]

    def themed_padding(self, axis: int) -> tuple[int, int]:
        """From the `padding` option: left, top, right and bottom, each optional."""
        given = self.pixels(self.option("padding")) or [0]
        start = given[min(axis, len(given) - 1)]
        return start, given[axis + 2] if len(given) > axis + 2 else start

    def padding(self, axis: int) -> tuple[int, int]:
        """The room that pack or grid leaves before and after the widget."""
        pads = self.pixels(self.placing[f"pad{'xy'[axis]}"])
        return pads[0], pads[-1]
