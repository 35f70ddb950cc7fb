"""Records a Tk window as a tree of views, each under the widget that lays it out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from . import origins, records, tk_content, tk_crowding, tk_pages, tk_rules
from .records import AXES, DIMENSIONS, Record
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
    bounds = [0, 0, *window.size()]
    outside = _Around(window, bounds, bounds, window.corner())
    with tk_content.ruler_in(window) as ruler:
        view = _Walk(window, ruler).view(window, outside)
    view["placement"] = "window"
    view["size_set_at"] = window.set_at("wm_geometry") or window.set_at("configure", *DIMENSIONS)
    view["properties"]["title"] = records.shortened(window.tcl.call("wm", "title", window.path))
    return view


def _inside(widget: Widget) -> Iterator[Widget]:
    for child in widget.children():
        if not child.is_window():
            yield child
            yield from _inside(child)


class _Around(NamedTuple):
    """What a view takes from the one that lays it out."""

    master: Widget
    frame: list[int]
    clip: list[int]
    origin: list[int]  # Of the window on the screen, or of where stand-ins take it to be.
    laid_out: bool = True
    on_show: bool = True
    background: bytes = _DEFAULT_GREY


class _Walk:
    def __init__(self, window: Widget, ruler: Widget) -> None:
        self._ruler = ruler
        self._screenshot = Screenshot(window)
        objects = {
            vars(each).get("_w", "."): each
            for each in origins.live_widgets()
            if vars(each).get("tk") is window.tcl
        }
        widgets = [each for each in _inside(window) if each.path != ruler.path]
        for widget in (window, *widgets):
            widget.python_object = objects.get(widget.path)
        hosts = {guest: host.path for host in widgets for guest in host.guests()}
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

    def view(self, widget: Widget, around: _Around) -> Record[str, Any]:
        children = self._children.get(widget.path, [])
        mapped = bool(widget.geometry("viewable"))
        # pack and grid unmap a widget when they have no room left for it.
        crowded_out = around.laid_out and not mapped and widget.manager in ("pack", "grid")
        if crowded_out:
            frame = tk_crowding.starved_frame(
                widget, self._room(widget, around.master), around.frame
            )
        else:
            corner = [widget.corner()[axis] - around.origin[axis] for axis in AXES]
            frame = (corner if mapped else around.frame[:2]) + widget.size()
        view = tk_content.measure(widget, self._ruler, bool(children))
        view.update(
            _identity(widget),
            frame=frame,
            preferred=widget.requested(),
            visible=(mapped or crowded_out) and around.on_show,
            laid_out=mapped or crowded_out,
            placement=_PLACEMENTS.get(widget.manager, "part"),
            properties=_properties(widget),
            rules=tk_rules.own_rules(widget, view["role"], children),
        )
        order = self._pack_order.get(widget.path, 0)
        view["rules"] += tk_rules.placing_rules(widget, around.master, order)
        if widget.manager == "grid":
            names = ("column", "row", "columnspan", "rowspan")
            view["cell"] = [int(widget.placing[name]) for name in names]
        inner = around._replace(
            master=widget,
            frame=frame,
            clip=intersection(frame, around.clip),
            laid_out=view["laid_out"],
            background=_background(widget) if children else around.background,
        )
        tabs = tk_pages.tabs_of(widget)
        view["children"] = [  # Pictures are cut out from front to back.
            self._page(each, inner, tabs[each.path])
            if each.path in tabs
            else self.view(each, inner)
            for each in children[::-1]
        ][::-1]
        if mapped and around.on_show:
            view["image"] = self._screenshot.cut_out(inner.clip, around.background)
        return view

    def _page(self, page: Widget, around: _Around, tab: dict[str, Any]) -> Record[str, Any]:
        notebook = around.master
        facts: dict[str, Any] = {"tab": records.shortened(page.text(tab["text"]).strip())}
        if page.path == tk_pages.current_page(notebook) or not notebook.geometry("viewable"):
            return {**self.view(page, around), **facts}
        facts["in_background"] = True
        if tk_pages.follows_its_page(notebook) or tk_pages.arranges_itself(page, self._children):
            return {**self.view(page, around), **facts, "obstacle": records.ARRANGES_ITSELF}
        with tk_pages.standing_in(notebook, page, self._children) as stand_in:
            origin = [stand_in.corner()[axis] - around.frame[axis] for axis in AXES]
            return {**self.view(page, around._replace(origin=origin, on_show=False)), **facts}

    def _room(self, widget: Widget, master: Widget) -> list[int]:
        if widget.manager == "grid":
            return tk_crowding.grid_cell(widget, master)
        if master.path not in self._cavities:
            children = self._children[master.path]
            self._cavities[master.path] = tk_crowding.packing_cavity(master, children)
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
