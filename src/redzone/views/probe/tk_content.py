"""Measures what a Tk widget shows, and how small it can get before some of that is lost.

A requested size is only a wish (an empty canvas asks for 378 px), so `least` is measured.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from .records import AXES, CAPITAL_HEIGHT, Record, content
from .tk_objects import Widget

LABELS = {"Label", "TLabel"}
BUTTONS = {"Button", "TButton", "Menubutton", "TMenubutton"}
TOGGLES = {"Checkbutton", "TCheckbutton", "Radiobutton", "TRadiobutton"}
FIELDS = {"Entry", "TEntry", "Spinbox", "TSpinbox", "TCombobox"}
SCROLLING = {"Text", "Listbox", "Treeview"}
_GAUGES = {"Scale", "TScale", "TProgressbar", "Scrollbar", "TScrollbar"}
_GROUPS = {"Labelframe", "TLabelframe"}
_SMALLEST_PICTURE = 16
_INDICATOR_WIDTH = 12
_THICK_OUTLINE = 1.15
_OUTLINE = 2  # A canvas overestimates the bounding box of its items by this much.


@contextlib.contextmanager
def ruler_in(window: Widget) -> Iterator[Widget]:
    """A bare label, never shown, that measures text exactly as Tk lays it out."""
    ruler = Widget(window.tcl, window.path.rstrip(".") + ".redzone_ruler")
    bare = ("-padx", 0, "-pady", 0, "-borderwidth", 0, "-highlightthickness", 0)
    window.tcl.call("label", ruler.path, *bare, "-width", 0, "-height", 0)
    window.tcl.call("bindtags", ruler.path, "redzone_ruler")  # The program must not see it go.
    try:
        yield ruler
    finally:
        window.tcl.call("destroy", ruler.path)


def measure(widget: Widget, ruler: Widget, has_children: bool) -> Record[str, Any]:
    requested = widget.requested()
    if widget.kind in LABELS | BUTTONS | TOGGLES:
        return _label(widget, ruler, requested)
    if widget.kind == "Message" and widget.option("text"):
        padding = [2 * widget.pixels(widget.option(f"pad{xy}"))[0] for xy in "xy"]
        least = [requested[axis] - max(padding[axis], _line_height(widget)) for axis in AXES]
        return content("text", requested, least)
    if widget.kind in FIELDS:
        line = _line_height(widget)
        return content("field", requested, [line // 2, int(line * CAPITAL_HEIGHT)])
    if widget.kind in SCROLLING:
        return content("scroll", requested)
    if widget.kind in _GAUGES:
        return content("gauge", requested)
    if widget.kind == "Canvas":
        return _canvas(widget, requested, has_children)
    if widget.kind in _GROUPS and not widget.option("labelwidget"):
        title = widget.tcl.call("font", "measure", _font(widget), widget.option("text").strip())
        return content("container", requested, (int(title), 0))
    if has_children:
        return content("container", requested)
    if widget.kind == "Frame" and min(requested) >= _SMALLEST_PICTURE and _is_swatch(widget):
        return content("drawing", requested, requested)
    return content("decoration")


def _is_swatch(frame: Widget) -> bool:
    """An empty frame that is there to be seen, at the size it asks for."""
    parent = Widget(frame.tcl, frame.info("parent"))
    stretches = str(frame.placing.get("fill", "none")) != "none" or frame.placing.get("sticky")
    coloured = frame.option("background") != parent.styled("background")
    return coloured and not stretches and frame.manager in ("pack", "grid")


def _font(widget: Widget) -> str:
    return widget.styled("font") or "TkDefaultFont"


def _line_height(widget: Widget) -> int:
    return int(widget.tcl.call("font", "metrics", _font(widget), "-linespace"))


def _label(widget: Widget, ruler: Widget, requested: list[int]) -> Record[str, Any]:
    text = widget.option("text")
    images = [*widget.tcl.splitlist(widget.option("image")), ""]
    image = images[0] if images[0] and images[0] in widget.words("image", "names") else ""
    role = "text" if widget.kind in LABELS else "control"
    if not image and (not text.strip() or widget.option("bitmap")):
        return content("decoration") if role == "text" else content(role, requested)
    compound = widget.styled("compound")
    widget.tcl.call(
        *(ruler.path, "configure", "-text", text.strip(), "-font", _font(widget)),
        *("-image", "" if compound == "text" else image),
        *("-compound", compound if compound not in ("", "text", "image") else "none"),
        *("-wraplength", max(widget.pixels(widget.styled("wraplength")), default=0)),
    )
    least = ruler.requested()
    if (
        widget.kind in TOGGLES
        and widget.option("indicatoron") != "0"
        and not widget.option("style")
    ):
        least[0] += _INDICATOR_WIDTH
    sized = [widget.option(name) not in ("", "0") for name in ("width", "height")]
    needed = [least[axis] if sized[axis] else max(requested[axis], least[axis]) for axis in AXES]
    if not image:
        least[1] -= int(_line_height(widget) * (1 - CAPITAL_HEIGHT))
    elif role == "control":
        least = [min(least[axis], requested[axis]) for axis in AXES]  # Icons have blank borders.
    else:
        role = "drawing"
    if widget.option("width") == "1" and widget.size()[0] > requested[0]:
        least[0] = 0  # Tk's way to say "show as much as fits".
    side = (widget.styled("anchor") or "w" * (widget.kind == "TLabel")).replace("center", "")
    anchor = [0.5 + (("e" in side) - ("w" in side)) / 2, 0.5 + (("s" in side) - ("n" in side)) / 2]
    overflow = (0, 0) if widget.is_themed() else anchor  # ttk keeps the start in sight.
    if role != "text":
        return content(role, needed, least, anchor, overflow=overflow)
    insets = [_insets(widget, axis, anchor[axis]) for axis in AXES]
    return content(role, needed, least, anchor, insets, overflow)


def _insets(label: Widget, axis: int, anchor: float) -> tuple[int, int]:
    if label.is_themed():
        return label.themed_padding(axis)
    if anchor == 0.5:  # A classic label keeps only the padding on the side that its text is at.
        return 0, 0
    pad = max(label.pixels(label.option(f"pad{'xy'[axis]}")), default=0)
    return (0, pad) if anchor else (pad, 0)


def _canvas(canvas: Widget, requested: list[int], has_children: bool) -> Record[str, Any]:
    scroll_options = ("xscrollcommand", "yscrollcommand", "scrollregion")
    scrolled = any(float(canvas.tcl.call(canvas.path, f"canvas{xy}", 0)) > 0 for xy in "xy")
    if scrolled or any(map(canvas.option, scroll_options)):
        return content("scroll", requested)
    box = [int(edge) for edge in canvas.words(canvas.path, "bbox", "all")]
    if not box:
        return content("container" if has_children else "decoration")
    redraws = bool(canvas.tcl.call("bind", canvas.path, "<Configure>"))
    if redraws and canvas.has_stand_in():  # What it holds was not drawn for this size.
        return content("drawing", requested)
    least = []
    for axis in AXES:
        extent = box[axis + 2] - min(box[axis] + _OUTLINE, 0) - _OUTLINE
        # A drawing larger than the size asked for, such as a map, was never meant to show whole.
        overdraws = extent > requested[axis] * (1 if redraws else _THICK_OUTLINE) + _OUTLINE
        least.append(0 if overdraws else max(min(extent, requested[axis]), 0))
    return content("drawing", requested, least, (0, 0))
