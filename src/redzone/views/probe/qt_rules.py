"""Translates Qt's size constraints and layout settings into toolkit-neutral rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .qt_objects import UNLIMITED, Native, pair, sides
from .records import AXES, DIMENSIONS, Record, margin_rules, rule, size_rule

_DIRECTIONS = ("horizontal", "vertical")
_ALIGNMENTS = (
    {0x1: "left", 0x2: "right", 0x4: "centre"},
    {0x20: "top", 0x40: "bottom", 0x80: "middle"},
)


def widget_rules(widget: Native) -> list[Record[str, Any]]:
    minimum, maximum = widget.explicit_minimum(), pair(widget.maximumSize())
    policy, policies = widget.sizePolicy(), widget.policies()
    stretches = [policy.horizontalStretch(), policy.verticalStretch()]
    rules = margins(sides(widget.contentsMargins()), "QWidget.contentsMargins")
    for axis in AXES:
        dimension = DIMENSIONS[axis].title()
        if minimum[axis] == maximum[axis]:
            rules.append(size_rule("fixed", axis, minimum[axis], f"setFixed{dimension}"))
        else:
            if minimum[axis] > widget.isWindow():  # --size leaves a window a minimum of 1.
                rules.append(size_rule("minimum", axis, minimum[axis], f"minimum{dimension}"))
            if maximum[axis] < UNLIMITED:
                rules.append(size_rule("maximum", axis, maximum[axis], f"maximum{dimension}"))
        if not widget.isWindow():
            grows = policies[axis] not in ("Fixed", "Maximum")
            text = f"{_DIRECTIONS[axis]} size policy {policies[axis]}"
            rules.append(rule("policy", axis, int(grows), text, "sizePolicy"))
        rules += _stretch(axis, stretches[axis], "sizePolicy")
    return rules


def manual_rules(widget: Native) -> list[Record[str, Any]]:
    position, size = [widget.x(), widget.y()], pair(widget.size())
    rules = []
    for axis in AXES:
        text = f"position {'xy'[axis]} = {position[axis]}"
        rules.append(rule("position", axis, position[axis], text, "move, no layout"))
        rules.append(size_rule("fixed", axis, size[axis], "resize, no layout"))
    return rules


def box_axis(layout: Native) -> int:
    return int(layout.direction().name in ("TopToBottom", "BottomToTop"))


def layout_rules(layout: Native) -> list[Record[str, Any]]:
    name = layout.qt_class.__name__
    rules = margins(sides(layout.contentsMargins()), f"{name}.contentsMargins")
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
            rules.append(rule("spacing", axis, spacing, text, f"{name}.spacing", blank=blank))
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
    if layout.is_a("QBoxLayout"):
        rules = _stretch(box_axis(layout), layout.stretch(index), f"{name}.stretch")
    else:
        rules = [rule("cell", None, 0, f"cell at row {cell[1]}, column {cell[0]}", name)]
    if layout.is_a("QGridLayout"):
        rules += _stretch(0, layout.columnStretch(cell[0]), f"{name}.columnStretch")
        rules += _stretch(1, layout.rowStretch(cell[1]), f"{name}.rowStretch")
    flags = int(item.alignment().value)
    rules += [
        rule("alignment", axis, 0, f"alignment to the {side}", f"{name}.setAlignment")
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
        rules.append(rule("spacer", axis, minimum[axis], text, "QSpacerItem", **measures))
    return rules


def margins(pixels: Sequence[Sequence[int]], spelling: str) -> list[Record[str, Any]]:
    return [each for axis in AXES for each in margin_rules("margin", axis, pixels[axis], spelling)]


def _stretch(axis: int, factor: int, spelling: str) -> list[Record[str, Any]]:
    text = f"{_DIRECTIONS[axis]} stretch {factor}"
    return [rule("stretch", axis, factor, text, spelling)] if factor else []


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
            spelling = f"QGridLayout.{track}Minimum{DIMENSIONS[axis].title()}"
            rules.append(
                rule("track", axis, pixels, text, spelling, measured=measured, blank=pixels)
            )
    return rules
