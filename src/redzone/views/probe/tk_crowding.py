"""Works out where a widget would be that pack or grid has dropped for lack of room."""

from __future__ import annotations

from .records import AXES
from .tk_objects import Widget
from .tk_rules import pack_axis


def packing_cavity(master: Widget, children: list[Widget]) -> list[int]:
    """What the packed widgets that did fit have left over: x, y, width and height."""
    edges = [[0, length] for length in master.size()]
    for child in children:
        if child.manager == "pack" and child.geometry("ismapped"):
            axis = pack_axis(child)
            start, (before, after) = (
                child.corner()[axis] - master.corner()[axis],
                child.padding(axis),
            )
            if str(child.placing["side"]) in ("left", "top"):
                edges[axis][0] = max(edges[axis][0], start + child.size()[axis] + after)
            else:
                edges[axis][1] = min(edges[axis][1], start - before)
    return [start for start, _ in edges] + [end - start for start, end in edges]


def grid_cell(widget: Widget, master: Widget) -> list[int]:
    placing = widget.placing
    first = [int(placing["column"]), int(placing["row"])]
    last = [first[0] + placing["columnspan"] - 1, first[1] + placing["rowspan"] - 1]
    return [int(each) for each in master.words("grid", "bbox", master.interior_path, *first, *last)]


def starved_frame(widget: Widget, room: list[int], master_frame: list[int]) -> list[int]:
    """The size that it asked for, with 0 on the axis that ran out, in the middle of its `room`."""
    left = [room[axis + 2] - sum(widget.padding(axis)) for axis in AXES]
    size = widget.requested()
    size[left.index(min(left))] = 0
    offsets = (room[axis] + max(room[axis + 2] - size[axis], 0) // 2 for axis in AXES)
    return [
        master_frame[axis] + min(max(offset, 0), master_frame[axis + 2])
        for axis, offset in enumerate(offsets)
    ] + size
