"""Translates Tk's size options, and pack, grid and place, into toolkit-neutral rules."""

from __future__ import annotations

from typing import Any

from .records import AXES, DIMENSIONS, Record, Source, margin_rules, rule, size_rule
from .tk_objects import Widget

_TRACKS = ("column", "row")
_STICKY_SIDES = ("we", "ns")


def own_rules(widget: Widget, role: str, children: list[Widget]) -> list[Record[str, Any]]:
    managers = {child.manager for child in children} & {"pack", "grid"}
    stopped = [
        each for each in managers if not int(widget.tcl.call(each, "propagate", widget.path))
    ]
    rules = []
    for axis in AXES:
        option = widget.option(DIMENSIONS[axis])
        spelling = f"{DIMENSIONS[axis]}={option or 0}"
        set_at = widget.set_at("configure", DIMENSIONS[axis])
        if widget.is_window():
            rules += _window_minimum(widget, axis)
        elif stopped:
            spelling += f", {stopped[0]}_propagate(False)"
            set_at = widget.set_at(f"{stopped[0]}_propagate")
            rules.append(size_rule("fixed", axis, widget.requested()[axis], spelling, set_at))
        elif option not in ("", "0") and not option.startswith("-") and not managers:
            kind = "requested" if role in ("scroll", "drawing") else "fixed"
            rules.append(size_rule(kind, axis, widget.requested()[axis], spelling, set_at))
    if role in ("container", "text"):
        rules += _inner_margins(widget)
    if "grid" in managers:
        rules += _track_minimums(widget, children)
    return rules


def placing_rules(widget: Widget, master: Widget, pack_order: int) -> list[Record[str, Any]]:
    if widget.manager == "place":
        return [each for axis in AXES for each in _place(widget, axis)]
    if not widget.placing:
        return []
    rules = _pack(widget, pack_order) if widget.manager == "pack" else _grid(widget, master)
    for axis, xy in enumerate("xy"):
        pads = widget.padding(axis)
        spelling = f"{widget.manager} pad{xy}={pads if pads[0] != pads[1] else pads[0]}"
        rules += margin_rules(
            "padding", axis, pads, spelling, widget.set_at(widget.manager, f"pad{xy}")
        )
        inner = widget.pixels(widget.placing[f"ipad{xy}"])[0]
        if inner:
            text, spelling = f"{inner} px inner padding", f"{widget.manager} ipad{xy}={inner}"
            set_at = widget.set_at(widget.manager, f"ipad{xy}")
            rules.append(rule("inset", axis, inner, text, spelling, set_at, blank=2 * inner))
    return rules


def _window_minimum(window: Widget, axis: int) -> list[Record[str, Any]]:
    minimum = int(window.words("wm", "minsize", window.path)[axis])
    set_at = window.set_at("wm_minsize")
    return [size_rule("minimum", axis, minimum, "minsize", set_at)] if minimum > 1 else []


def _inner_margins(widget: Widget) -> list[Record[str, Any]]:
    themed = widget.option("padding")
    rules = []
    for axis, xy in enumerate("xy"):
        if themed:
            pads, set_at = widget.themed_padding(axis), widget.set_at("configure", "padding")
            rules += margin_rules("margin", axis, pads, f"padding={themed}", set_at)
        for pad in widget.pixels(widget.option(f"pad{xy}")):
            if pad > 1:  # Every label has 1 by default.
                set_at = widget.set_at("configure", f"pad{xy}")
                rules += margin_rules("margin", axis, (pad, pad), f"pad{xy}={pad}", set_at)
    return rules


def pack_axis(widget: Widget) -> int:
    return int(str(widget.placing["side"]) in ("top", "bottom"))


def _pack(widget: Widget, order: int) -> list[Record[str, Any]]:
    side, fill, anchor = (str(widget.placing[name]) for name in ("side", "fill", "anchor"))
    along = pack_axis(widget)
    text = f"place {order + 1} in the packing order"
    rules = [
        rule(
            "order",
            along,
            order,
            text,
            f"pack side={side}",
            widget.set_at("pack", "side", "before", "after"),
        )
    ]
    if int(widget.placing["expand"]):
        text, set_at = "share of the spare room", widget.set_at("pack", "expand")
        rules.append(rule("stretch", along, 1, text, "pack expand=True", set_at))
    for axis, xy in enumerate("xy"):
        if fill in (xy, "both"):
            rules.append(_fills(axis, f"pack fill={fill}", widget.set_at("pack", "fill")))
        else:
            compass, set_at = anchor.replace("center", ""), widget.set_at("pack", "anchor")
            rules.append(_aligned(axis, compass, f"pack anchor={anchor}", set_at))
    return rules


def _grid(widget: Widget, master: Widget) -> list[Record[str, Any]]:
    placing, sticky = widget.placing, str(widget.placing["sticky"])
    spans = [f"{track}span={placing[f'{track}span']}" for track in _TRACKS]
    spelling = " ".join(["grid", *(span for span in spans if not span.endswith("=1"))])
    text = f"cell at row {placing['row']}, column {placing['column']}"
    rules = [
        rule(
            "cell",
            None,
            0,
            text,
            spelling,
            widget.set_at("grid", *_TRACKS, "rowspan", "columnspan"),
        )
    ]
    for axis, track in enumerate(_TRACKS):
        options = widget.settings("grid", f"{track}configure", placing["in"], placing[track])
        weight = int(options["weight"])
        uniform = f" uniform={options['uniform']}" if str(options["uniform"]) else ""
        text = f"{track} weight {weight}"
        set_at = _track_set_at(master, track, placing[track], "weight")
        rules.append(rule("stretch", axis, weight, text, f"{track}configure{uniform}", set_at))
        set_at = widget.set_at("grid", "sticky")
        if set(_STICKY_SIDES[axis]) <= set(sticky):
            rules.append(_fills(axis, f"grid sticky={sticky}", set_at))
        else:
            rules.append(_aligned(axis, sticky, f"grid sticky={sticky or repr('')}", set_at))
    return rules


def _place(widget: Widget, axis: int) -> list[Record[str, Any]]:
    def given(*names: str) -> list[str]:
        values = ((name, str(widget.placing[name])) for name in names)
        return [f"{name}={value}" for name, value in values if value not in ("", "0", "0.0", "nw")]

    xy, dimension = "xy"[axis], DIMENSIONS[axis]
    spelling = " ".join(["place", *given(xy, f"rel{xy}", "anchor")])
    position, set_at = widget.geometry(xy), widget.set_at("place", xy, f"rel{xy}")
    rules = [rule("position", axis, position, f"position {xy} = {position}", spelling, set_at)]
    sizes = given(dimension, f"rel{dimension}")
    spelling = " ".join(["place", *sizes])
    set_at = widget.set_at("place", dimension, f"rel{dimension}")
    if float(str(widget.placing[f"rel{dimension}"]) or 0) == 1:
        rules.append(_fills(axis, spelling, set_at))
    elif sizes:
        rules.append(size_rule("fixed", axis, widget.size()[axis], spelling, set_at))
    return rules


def _fills(axis: int, spelling: str, set_at: Source) -> Record[str, Any]:
    return rule("policy", axis, 1, f"fills the {DIMENSIONS[axis]} on offer", spelling, set_at)


def _aligned(axis: int, compass: str, spelling: str, set_at: Source) -> Record[str, Any]:
    names = ({"w": "left", "e": "right"}, {"n": "top", "s": "bottom"})[axis]
    side = next((names[each] for each in compass if each in names), ("centre", "middle")[axis])
    return rule("alignment", axis, 0, f"alignment to the {side}", spelling, set_at)


def _track_minimums(master: Widget, children: list[Widget]) -> list[Record[str, Any]]:
    rules = []
    for axis, count in enumerate(master.words("grid", "size", master.path)):
        track = _TRACKS[axis]
        for index in range(int(count)):
            options = master.settings("grid", f"{track}configure", master.path, index)
            minimum, pad = (master.pixels(options[name])[0] for name in ("minsize", "pad"))
            if pad:
                text, spelling = f"{pad} px padding of {track} {index}", f"{track}configure pad"
                set_at = _track_set_at(master, track, index, "pad")
                rules.append(rule("inset", axis, pad, text, spelling, set_at, blank=pad))
            if minimum:
                box = master.words(
                    "grid", "bbox", master.interior_path, index * (1 - axis), index * axis
                )
                inside = [c.requested()[axis] for c in children if c.placing.get(track) == index]
                blank = max(minimum - max(inside, default=0), 0)
                text = f"{minimum} px minimum of {track} {index}"
                measures = {"measured": int(box[axis + 2]), "blank": blank}
                spelling = f"{track}configure minsize"
                set_at = _track_set_at(master, track, index, "minsize")
                rules.append(rule("track", axis, minimum, text, spelling, set_at, **measures))
    return rules


def _track_set_at(master: Widget, track: str, index: int, option: str) -> Source:
    return master.set_at(f"{track} {index}", option) or master.set_at(f"{track} all", option)
