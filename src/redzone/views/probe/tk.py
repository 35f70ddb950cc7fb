"""Connects a tkinter program to redzone, and resizes its windows."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import hooks, origins, tk_origins
from .session import Session
from .tk_objects import Widget
from .tk_tree import describe_window

_HOTKEY = "<Control-Shift-F12>"
_HOTKEY_COMMAND = "redzone_snapshot"
_READABLE = 2  # TCL_READABLE


def attach(tkinter: Any) -> None:
    def connect(root: Any, /, *_: Any, **__: Any) -> None:
        origins.note_creation(root)
        if root.tk.call("info", "commands", "winfo"):  # tkinter.Tcl() has no windows.
            TkToolkit(root.tk, tkinter.TclError)

    tk_origins.watch(tkinter)
    hooks.after_call(tkinter.Tk, "__init__", connect)


class TkToolkit:
    name = "Tk"

    def __init__(self, tcl: Any, tcl_error: type[Exception]) -> None:
        self._tcl = tcl
        self._tcl_error = tcl_error
        self._session = Session(self)
        if self._session.connect():
            tcl.createfilehandler(self._session.socket, _READABLE, self._on_readable)
            tcl.createcommand(_HOTKEY_COMMAND, self._session.on_hotkey)
            tcl.call("bind", "all", _HOTKEY, _HOTKEY_COMMAND)

    def _on_readable(self, *_: object) -> None:
        self._session.on_readable()

    def later(self, milliseconds: int, callback: Callable[[], None]) -> None:
        self._tcl.createtimerhandler(milliseconds, callback)

    def stop_listening(self) -> None:
        self._tcl.deletefilehandler(self._session.socket)

    def _widgets(self) -> list[Widget]:
        try:
            return list(Widget(self._tcl, ".").descendants())
        except self._tcl_error:  # The root was destroyed; the program may have made another.
            return []

    def windows(self) -> list[Widget]:
        return [
            each
            for each in self._widgets()
            if each.is_window() and each.number("viewable") and each.kind != "Menu"
        ]

    def geometry(self) -> object:
        return [(each.info("geometry"), each.number("ismapped")) for each in self._widgets()]

    def fit(self, window: Widget, size: Sequence[int], undo: contextlib.ExitStack) -> None:
        def wm(setting: str, *values: object) -> Any:
            return self._tcl.call("wm", setting, window.path, *values)

        def restore(setting: str, *values: object) -> None:
            with contextlib.suppress(self._tcl_error):  # The program has destroyed the window.
                wm(setting, *values)

        if self._tcl.getboolean(wm("overrideredirect") or 0) and window.path != ".":
            return  # A tooltip or a drop-down list.
        before = window.size()
        resizable = [int(each) for each in self._tcl.splitlist(wm("resizable"))]
        grows = [resizable[axis] and not str(wm("transient")) for axis in (0, 1)]
        width, height = (size[a] if grows[a] else min(size[a], before[a]) for a in (0, 1))
        # An empty geometry lets the window follow its content again.
        follows_content = before == window.requested()
        undo.callback(
            restore, "geometry", "" if follows_content else re.split("[+-]", wm("geometry"))[0]
        )
        undo.callback(restore, "minsize", *self._tcl.splitlist(wm("minsize")))
        grid = [int(each) for each in self._tcl.splitlist(wm("grid"))]
        if grid:  # A gridded window is measured in characters, counted from its requested size.
            width, height = (
                max(grid[axis] + (pixels - window.requested()[axis]) // grid[axis + 2], 1)
                for axis, pixels in enumerate((width, height))
            )
        if int(wm("attributes", "-zoomed")):
            undo.callback(restore, "attributes", "-zoomed", 1)
            wm("attributes", "-zoomed", 0)
        wm("minsize", 1, 1)
        wm("geometry", f"{width}x{height}")

    def describe(self, records: list[dict[str, Any]]) -> Iterator[None]:
        windows = self.windows()
        # X keeps no pixels for a covered window, so each is raised for its picture.
        stack = self._tcl.splitlist(self._tcl.call("wm", "stackorder", ".")) if windows[1:] else ()
        for window in windows:
            if stack:
                self._raise(window.path)
                yield
                yield
            if window.number("exists"):
                self._tcl.call("update", "idletasks")
                records.append(describe_window(window))
        for path in stack:
            self._raise(path)

    def _raise(self, path: str) -> None:
        with contextlib.suppress(self._tcl_error):
            self._tcl.call("raise", path)
