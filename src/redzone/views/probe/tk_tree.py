"""Records a Tk window as a tree of views, each under the widget that lays it out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import origins, records, tk_content, tk_rules
from .records import AXES, Record
from .tk_objects import Widget
from .tk_pixels import Screenshot, intersection

_PLACEMENTS = {
    **dict.fromkeys(["pack", "grid", "notebook"], "layout"),
    **dict.fromkeys(["canvas", "text"], "scrolled"),
    "place": "manual",
    "panedwindow": "pane",
}
_DEFAULT_GREY = b"\xd9\xd9\xd9"
_PROPERTIES = ("text", "state", "font", "foreground", "background", "relief", "style")


def describe_window(window: Widget) -> Record[str, Any]:
    walk = _Walk(window)
    with tk_content.ruler_in(window) as ruler:
        view = walk.view(window, ruler, walk.bounds, parent_visible=True, behind=_DEFAULT_GREY)
    view["placement"] = "window"
    view["size_set_at"] = window.set_at("wm_geometry") or window.set_at(
        "configure", "width", "height"
    )
    view["properties"]["title"] = records.shortened(window.tcl.call("wm", "title", window.path))
    return view


def _inside(widget: Widget) -> Iterator[Widget]:
    for child in widget.children():
        if not child.is_window():
            yield child
            yield from _inside(child)


def _guests(host: Widget) -> list[str]:
    """The widgets that `host` lays out by its own means. They need not be its children."""
    if host.kind == "TNotebook":
        return host.words(host.path, "tabs")
    if host.kind in ("Panedwindow", "TPanedwindow"):
        return host.words(host.path, "panes")
    if host.kind == "Text":
        return host.words(host.path, "window", "names")
    if host.kind == "Canvas":
        script = """w {lmap item [$w find all] {
            if {[$w type $item] ne "window"} continue; $w itemcget $item -window}}"""
        return host.words("apply", script, host.path)
    return []


class _Walk:
    def __init__(self, window: Widget) -> None:
        self._origin = [window.number("rootx"), window.number("rooty")]
        self.bounds = [0, 0, *window.size()]
        self._screenshot = Screenshot(window)
        objects = {
            vars(each).get("_w", "."): each
            for each in origins.live_widgets()
            if vars(each).get("tk") is window.tcl
        }
        widgets = list(_inside(window))
        self._widgets = {widget.path: widget for widget in (window, *widgets)}
        for path, widget in self._widgets.items():
            widget.python_object = objects.get(path)
        hosts = {guest: host.path for host in widgets for guest in _guests(host)}
        self._children: dict[str, list[Widget]] = {}
        for widget in widgets:
            master = widget.placing["in"] if widget.manager in ("pack", "grid") else None
            host = master or hosts.get(widget.path) or widget.info("parent")
            self._children.setdefault(str(host), []).append(widget)
        self._pack_order = {
            path: index
            for master in self._children
            for index, path in enumerate(window.words("pack", "slaves", master))
        }
        self._cavities: dict[str, list[int]] = {}

    def view(
        self, widget: Widget, ruler: Widget, clip: list[int], parent_visible: bool, behind: bytes
    ) -> Record[str, Any]:
        children = self._children.get(widget.path, [])
        mapped = bool(widget.number("viewable"))
        # pack and grid unmap a widget when they have no room left for it.
        crowded_out = parent_visible and not mapped and widget.manager in ("pack", "grid")
        frame = [widget.number(f"root{'xy'[axis]}") - self._origin[axis] for axis in AXES]
        frame += self._starved_size(widget) if crowded_out else widget.size()
        view = tk_content.measure(widget, ruler, bool(children))
        view.update(
            _identity(widget),
            frame=frame,
            preferred=widget.requested(),
            visible=mapped or crowded_out,
            placement=_PLACEMENTS.get(widget.manager, "part"),
            properties=_properties(widget),
            rules=tk_rules.own_rules(widget, view["role"], children),
        )
        master = self._widgets.get(str(widget.placing.get("in")), widget)
        view["rules"] += tk_rules.placing_rules(
            widget, master, self._pack_order.get(widget.path, 0)
        )
        if widget.manager == "grid":
            names = ("column", "row", "columnspan", "rowspan")
            view["cell"] = [int(widget.placing[name]) for name in names]
        shown = intersection(frame, clip)
        background = _background(widget) if children else behind
        view["children"] = [  # Pictures are cut out from front to back.
            self.view(child, ruler, shown, view["visible"], background) for child in children[::-1]
        ][::-1]
        if mapped:
            view["image"] = self._screenshot.cut_out(shown, behind)
        return view

    def _starved_size(self, widget: Widget) -> list[int]:
        """The size that a crowded-out widget asked for, with 0 on the axis that ran out."""
        placing, master = widget.placing, Widget(widget.tcl, str(widget.placing["in"]))
        if widget.manager == "grid":
            first = [int(placing["column"]), int(placing["row"])]
            last = [first[0] + placing["columnspan"] - 1, first[1] + placing["rowspan"] - 1]
            room = [
                int(each) for each in master.words("grid", "bbox", master.path, *first, *last)[2:]
            ]
        else:
            room = self._cavity(master)
        left = [room[axis] - sum(widget.padding(axis)) for axis in AXES]
        size = widget.requested()
        size[left.index(min(left))] = 0
        return size

    def _cavity(self, master: Widget) -> list[int]:
        """What the packed widgets that did fit have left over."""
        if master.path not in self._cavities:
            room = self._cavities[master.path] = master.size()
            for child in self._children[master.path]:
                if child.manager == "pack" and child.number("ismapped"):
                    axis = tk_rules.pack_axis(child)
                    room[axis] -= child.requested()[axis] + sum(child.padding(axis))
        return self._cavities[master.path]


def _identity(widget: Widget) -> Record[str, Any]:
    python_object = widget.python_object
    name = widget.path.rpartition(".")[2]
    return {
        "class": widget.kind if python_object is None else type(python_object).__name__,
        "name": "" if name.startswith(("!", "#")) else name,  # Generated names.
        "source": origins.source_of(python_object),
    }


def _background(widget: Widget) -> bytes:
    levels = widget.attempt("winfo", "rgb", widget.path, widget.styled("background")).split()
    return bytes(int(level) >> 8 for level in levels) or _DEFAULT_GREY


def _properties(widget: Widget) -> dict[str, str]:
    values = {"path": widget.path, **{name: widget.option(name) for name in _PROPERTIES}}
    if widget.kind in tk_content.FIELDS:
        secret = widget.option("show")
        values["text"] = records.HIDDEN_TEXT if secret else str(widget.tcl.call(widget.path, "get"))
    return {name: records.shortened(value) for name, value in values.items() if value}
