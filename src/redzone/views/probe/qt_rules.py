"""Translates Qt's size constraints and layout settings into toolkit-neutral rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import origins, qt_origins
from .qt_objects import UNLIMITED, Binding, Native, pair, sides
from .records import AXES, DIMENSIONS, Record, Source, margin_rules, rule, size_rule

_DIRECTIONS = ("horizontal", "vertical")
_ALIGNMENTS = (
    {0x1: "left", 0x2: "right", 0x4: "centre"},
    {0x20: "top", 0x40: "bottom", 0x80: "middle"},
)


def widget_rules(qt: Binding, widget: Native) -> list[Record[str, Any]]:
    policy, policies = widget.sizePolicy(), widget.policies()
    stretches = [policy.horizontalStretch(), policy.verticalStretch()]
    policy_set_at = origins.last_set(widget.target, "setSizePolicy")
    rules = _contents_margins(qt, widget)
    for axis in AXES:
        rules += _limits(qt, widget, axis)
        if not widget.isWindow():
            grows = policies[axis] not in ("Fixed", "Maximum")
            text = f"{_DIRECTIONS[axis]} size policy {policies[axis]}"
            rules.append(rule("policy", axis, int(grows), text, "sizePolicy", policy_set_at))
        rules += _stretch(axis, stretches[axis], "sizePolicy", policy_set_at)
    return rules


def _contents_margins(qt: Binding, widget: Native) -> list[Record[str, Any]]:
    pixels = sides(widget.contentsMargins())
    if not any(map(any, pixels)):
        return []
    set_at = origins.last_set(widget.target, "setContentsMargins")
    set_at = set_at or qt_origins.of_style(qt, widget, "padding|margin")
    return margins(pixels, "QWidget.contentsMargins", set_at)


def _limits(qt: Binding, widget: Native, axis: int) -> list[Record[str, Any]]:
    def limit(kind: str, pixels: int, spelling: str, *limits: str) -> Record[str, Any]:
        set_at = qt_origins.of_limits(qt, widget, axis, *limits)
        return size_rule(kind, axis, pixels, spelling + DIMENSIONS[axis].title(), set_at)

    minimum, maximum = widget.explicit_minimum()[axis], pair(widget.maximumSize())[axis]
    if minimum == maximum:
        return [limit("fixed", minimum, "setFixed", "Minimum", "Maximum")]
    rules = []
    if minimum > widget.isWindow():  # --size leaves a window a minimum of 1.
        rules.append(limit("minimum", minimum, "minimum", "Minimum"))
    if maximum < UNLIMITED:
        rules.append(limit("maximum", maximum, "maximum", "Maximum"))
    return rules


def size_set_at(widget: Native) -> Source:
    """Of a window, or of a widget that no layout manages."""
    return origins.last_set(widget.target, "resize", "setGeometry", "adjustSize", "setFixedSize")


def manual_rules(widget: Native) -> list[Record[str, Any]]:
    position, size = [widget.x(), widget.y()], pair(widget.size())
    moved_at, resized_at = (
        origins.last_set(widget.target, "move", "setGeometry"),
        size_set_at(widget),
    )
    rules = []
    for axis in AXES:
        text = f"position {'xy'[axis]} = {position[axis]}"
        rules.append(rule("position", axis, position[axis], text, "move, no layout", moved_at))
        rules.append(size_rule("fixed", axis, size[axis], "resize, no layout", resized_at))
    return rules


def box_axis(layout: Native) -> int:
    return int(layout.direction().name in ("TopToBottom", "BottomToTop"))


def layout_rules(layout: Native) -> list[Record[str, Any]]:
    name = layout.qt_class.__name__
    set_at = qt_origins.of_layout(layout, "setContentsMargins")
    rules = margins(sides(layout.contentsMargins()), f"{name}.contentsMargins", set_at)
    if layout.is_a("QBoxLayout"):
        spacings = {box_axis(layout): (layout.spacing(), layout.count())}
    elif layout.is_a("QGridLayout", "QFormLayout"):
        columns = layout.columnCount() if layout.is_a("QGridLayout") else 2
        spacings = {
            0: (layout.horizontalSpacing(), columns),
            1: (layout.verticalSpacing(), layout.rowCount()),
        }
    else:
        spacings = {}
    for axis, (spacing, count) in spacings.items():
        if spacing > 0:
            text = f"{spacing} px {_DIRECTIONS[axis]} spacing"
            blank = spacing * max(count - 1, 0)
            setter = f"set{_DIRECTIONS[axis].title()}Spacing"
            set_at = qt_origins.of_layout(layout, "setSpacing", setter)
            rules.append(
                rule("spacing", axis, spacing, text, f"{name}.spacing", set_at, blank=blank)
            )
    if layout.is_a("QGridLayout"):
        rules += _track_minimums(layout)
    return rules


def cell_of(layout: Native, index: int) -> list[int]:
    """Column, row, and how many of each the item spans."""
    if layout.is_a("QGridLayout"):
        row, column, rows, columns = layout.getItemPosition(index)
        return [column, row, columns, rows]
    if layout.is_a("QFormLayout"):
        row, role = layout.getItemPosition(index)
        return [int(role.name == "FieldRole"), row, 1 + (role.name == "SpanningRole"), 1]
    cell = [0, 0, 1, 1]
    cell[box_axis(layout)] = index
    return cell


def item_rules(layout: Native, index: int, item: Any, cell: list[int]) -> list[Record[str, Any]]:
    name = layout.qt_class.__name__
    child = item if hasattr(item, "inherits") else item.widget()  # A layout is its own item.
    added = [(child, adder) for adder in qt_origins.ADDERS]
    if layout.is_a("QBoxLayout"):
        setters = (child, "setStretchFactor"), (layout.target, ("setStretch", index))
        set_at = origins.latest(*added, *setters)
        rules = _stretch(box_axis(layout), layout.stretch(index), f"{name}.stretch", set_at)
    else:
        text = f"cell at row {cell[1]}, column {cell[0]}"
        rules = [rule("cell", None, 0, text, name, origins.latest(*added))]
    for axis, track in enumerate(("column", "row") if layout.is_a("QGridLayout") else ()):
        factor = getattr(layout, f"{track}Stretch")(cell[axis])
        set_at = origins.last_set(layout.target, (f"set{track.title()}Stretch", cell[axis]))
        rules += _stretch(axis, factor, f"{name}.{track}Stretch", set_at)
    flags = int(item.alignment().value)
    set_at = origins.latest(*added, (child, "setAlignment"))
    rules += [
        rule("alignment", axis, 0, f"alignment to the {side}", f"{name}.setAlignment", set_at)
        for axis in AXES
        for flag, side in _ALIGNMENTS[axis].items()
        if flags & flag
    ]
    return rules


def spacer_rules(layout: Native, spacer: Any) -> list[Record[str, Any]]:
    minimum, size = pair(spacer.minimumSize()), pair(spacer.geometry())
    rules = []
    for axis in [box_axis(layout)] if layout.is_a("QBoxLayout") else AXES:
        text = f"{minimum[axis]} px spacer" if minimum[axis] else "stretching spacer"
        measures = {"measured": size[axis], "blank": minimum[axis]}
        set_at = qt_origins.of_spacer(layout, spacer, minimum[axis])
        rules.append(rule("spacer", axis, minimum[axis], text, "QSpacerItem", set_at, **measures))
    return rules


def margins(
    pixels: Sequence[Sequence[int]], spelling: str, set_at: Source
) -> list[Record[str, Any]]:
    return [
        each
        for axis in AXES
        for each in margin_rules("margin", axis, pixels[axis], spelling, set_at)
    ]


def _stretch(axis: int, factor: int, spelling: str, set_at: Source) -> list[Record[str, Any]]:
    text = f"{_DIRECTIONS[axis]} stretch {factor}"
    return [rule("stretch", axis, factor, text, spelling, set_at)] if factor else []


def _track_minimums(grid: Native) -> list[Record[str, Any]]:
    tracks = [
        ("column", grid.columnCount(), grid.columnMinimumWidth),
        ("row", grid.rowCount(), grid.rowMinimumHeight),
    ]
    rules = []
    for axis, (track, count, minimum_of) in enumerate(tracks):
        for index in filter(minimum_of, range(count)):
            pixels = minimum_of(index)
            measured = pair(grid.cellRect(index * axis, index * (1 - axis)))[axis]
            text = f"{pixels} px minimum of {track} {index}"
            minimum = f"Minimum{DIMENSIONS[axis].title()}"
            spelling = f"QGridLayout.{track}{minimum}"
            set_at = origins.last_set(grid.target, (f"set{track.title()}{minimum}", index))
            rules.append(
                rule("track", axis, pixels, text, spelling, set_at, measured=measured, blank=pixels)
            )
    return rules
