"""Lays out the page behind a notebook's tab without touching it.

Blank stand-ins, which ask for the same sizes with the same options, are arranged by Tk's own
geometry managers outside the window's edge. They are gone before the program runs again.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .records import AXES, DIMENSIONS
from .tk_objects import Widget

_BEYOND_THE_EDGE = -20000
_ARRANGING_EVENTS = {"<Configure>", "<Map>", "<Visibility>", "<Expose>"}
_COMMANDS = {
    "Labelframe": "labelframe",
    "Panedwindow": "panedwindow",
    "TLabelframe": "ttk::labelframe",
    "TNotebook": "ttk::notebook",
    "TPanedwindow": "ttk::panedwindow",
}
# What decides the room inside a container.
_INTERIOR_OPTIONS = (
    *("borderwidth", "highlightthickness", "padx", "pady", "padding", "relief", "style"),
    *("text", "font", "labelanchor", "sashwidth", "sashpad"),
)
_PANE_OPTIONS = ("minsize", "width", "height", "padx", "pady", "sticky", "stretch", "hide")
_numbers = itertools.count()

Children = Mapping  # From a path to the widgets that it lays out.


def tabs_of(notebook: Widget) -> dict[str, dict[str, Any]]:
    """The options of each tab that the user can see, by its page's path."""
    paths = notebook.words(notebook.path, "tabs") if notebook.kind == "TNotebook" else []
    tabs = {path: notebook.settings(notebook.path, "tab", path) for path in paths}
    return {path: tab for path, tab in tabs.items() if str(tab["state"]) != "hidden"}


def current_page(notebook: Widget) -> str:
    return notebook.attempt(notebook.path, "select")


def follows_its_page(notebook: Widget) -> bool:
    """A notebook fits its largest page, unless the program sizes it at each turn."""
    is_sized = any(notebook.option(dimension) != "0" for dimension in DIMENSIONS)
    return is_sized and "<<NotebookTabChanged>>" in notebook.words("bind", notebook.path)


def arranges_itself(widget: Widget, children: Children[str, list[Widget]]) -> bool:
    """Whether its looks depend on bindings that have yet to run. A canvas's only scroll or draw."""
    is_bound = _ARRANGING_EVENTS.intersection(widget.words("bind", widget.path))
    if is_bound and widget.kind != "Canvas" and widget.manager != "canvas":
        return True
    inside = children.get(widget.path, [])
    if widget.kind == "TNotebook":  # Its other pages are asked in their turn.
        inside = [page for page in inside if page.path == current_page(widget)]
    return any(arranges_itself(child, children) for child in inside)


@contextlib.contextmanager
def standing_in(
    notebook: Widget, page: Widget, children: Children[str, list[Widget]]
) -> Iterator[Widget]:
    """Give the page and all in it a stand-in for their geometry. Yields the notebook's."""
    builder = _Builder(children)
    stage = builder.create(notebook, "frame", notebook.info("toplevel"), {"borderwidth": 0})
    try:
        width, height = notebook.size()
        notebook.tcl.call(
            "place", stage, "-x", _BEYOND_THE_EDGE, "-width", width, "-height", height
        )
        builder.add_tabs(notebook, builder.interior(notebook, stage), page.path)
        notebook.tcl.call("update", "idletasks")
        yield Widget(notebook.tcl, stage)
    finally:
        notebook.tcl.call("destroy", stage)


@contextlib.contextmanager
def _unbound(widget: Widget, tags: Iterable[str], event: str) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for tag in tags:
            script = widget.attempt("bind", tag, event)
            if script:
                undo.callback(widget.tcl.call, "bind", tag, event, script)
                widget.tcl.call("bind", tag, event, "")
        yield


def _flags(options: Mapping[str, Any]) -> list[Any]:
    return [word for name, value in options.items() for word in (f"-{name}", value)]


class _Builder:
    def __init__(self, children: Children[str, list[Widget]]) -> None:
        self._children = children

    def create(self, widget: Widget, command: str, parent: str, options: Mapping[str, Any]) -> str:
        path = f"{parent.rstrip('.')}.redzone_stand_in{next(_numbers)}"
        # A themed widget can be resized while it is made, when it still has the usual tags.
        tags = (widget.info("toplevel"), "all", widget.kind) if command != "frame" else ()
        with _unbound(widget, tags, "<Configure>"):
            widget.tcl.call(command, path, *_flags(options))
        widget.tcl.call("bindtags", path, "redzone_stand_in")  # Out of reach of every binding.
        return path

    def interior(self, widget: Widget, outer: str) -> str:
        """A container with the widget's borders, which fills `outer`."""
        plain = "ttk::frame" if widget.is_themed() or widget.option("padding") else "frame"
        command = _COMMANDS.get(widget.kind, plain)
        fixed = {"orient": widget.option("orient")} if command.endswith("panedwindow") else {}
        inner = Widget(widget.tcl, self.create(widget, command, outer, fixed))
        for name in _INTERIOR_OPTIONS:
            if widget.option(name):  # The stand-in may be of a class that lacks it.
                inner.attempt(inner.path, "configure", f"-{name}", widget.option(name))
        widget.tcl.call(
            "place", inner.path, "-relwidth", 1, "-relheight", 1, "-bordermode", "ignore"
        )
        return inner.path

    def add_tabs(self, notebook: Widget, inner: str, shown: str) -> None:
        pages = {page.path: page for page in self._children.get(notebook.path, [])}
        for path, tab in tabs_of(notebook).items():
            if path == shown:
                page = self._stand_in(pages[path], inner)
            else:
                page = self.create(notebook, "frame", inner, {})
            notebook.tcl.call(inner, "add", page)
            for name in tab.keys() - {"state"}:  # Its image may have been deleted since.
                notebook.attempt(inner, "tab", page, f"-{name}", tab[name])
            if path == shown:
                notebook.tcl.call(inner, "select", page)

    def _stand_in(self, widget: Widget, parent: str) -> str:
        size = {DIMENSIONS[axis]: widget.requested()[axis] for axis in AXES}
        widget.geometry_path = self.create(widget, "frame", parent, size)
        if widget.path in self._children:
            widget.interior_path = self.interior(widget, widget.geometry_path)
            self._fill(widget, widget.interior_path)
        return widget.geometry_path

    def _fill(self, master: Widget, inner: str) -> None:
        if master.kind == "TNotebook":
            self.add_tabs(master, inner, current_page(master))
            return
        children = {child.path: child for child in self._children[master.path]}
        stand_ins = {path: self._stand_in(child, inner) for path, child in children.items()}
        call = master.tcl.call
        for path in master.words("pack", "slaves", master.path):
            call("pack", stand_ins[path], *_flags({**children[path].placing, "in": inner}))
        for path, child in children.items():
            if child.manager in ("grid", "place"):
                beside = stand_ins.get(str(child.placing["in"]), inner)
                call(child.manager, stand_ins[path], *_flags({**child.placing, "in": beside}))
        for axis, count in enumerate(master.words("grid", "size", master.path)):
            command = ("columnconfigure", "rowconfigure")[axis]
            for index in range(int(count)):
                track = master.settings("grid", command, master.path, index)
                call("grid", command, inner, index, *_flags(track))
        call("grid", "anchor", inner, call("grid", "anchor", master.path))
        self._add_guests(master, inner, stand_ins)

    def _add_guests(self, host: Widget, inner: str, stand_ins: dict[str, str]) -> None:
        """Those that the host lays out by its own means."""
        call = host.tcl.call
        if host.option("labelwidget") in stand_ins:
            call(inner, "configure", "-labelwidget", stand_ins[host.option("labelwidget")])
        elif host.kind == "TPanedwindow":
            for path in host.guests():
                call(inner, "add", stand_ins[path], *_flags(host.settings(host.path, "pane", path)))
        elif host.kind == "Panedwindow":
            for path in host.guests():
                pane = {
                    name: call(host.path, "panecget", path, f"-{name}") for name in _PANE_OPTIONS
                }
                call(inner, "add", stand_ins[path], *_flags(pane))
        elif host.kind == "Canvas":
            for path, item in host.window_items().items():
                call("place", stand_ins[path], *_flags(_placing_of_item(host, item)))


def _placing_of_item(canvas: Widget, item: str) -> dict[str, Any]:
    def option(name: str) -> str:
        return canvas.attempt(canvas.path, "itemcget", item, f"-{name}")

    x, y = canvas.words(canvas.path, "coords", item)
    # A canvas that follows its own size may have left the item a stale one.
    sizes = () if "<Configure>" in canvas.words("bind", canvas.path) else DIMENSIONS
    given = {name: option(name) for name in sizes if option(name) != "0"}
    return {"x": x, "y": y, "anchor": option("anchor"), **given}
