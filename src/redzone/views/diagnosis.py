"""Finds the views whose content cannot be seen in full."""

import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from redzone.views import binding, exemptions, naming
from redzone.views.causes import CauseFinder, Shortage
from redzone.views.model import (
    AXES,
    Finding,
    FindingKind,
    Placement,
    Role,
    Size,
    Snapshot,
    Span,
    View,
)
from redzone.views.overlaps import find_overlaps
from redzone.views.unchecked import find_unchecked

_TOLERANCE = 2  # Pixels that can go unnoticed.
_EVERYWHERE = Span(-(2**31), 2**31)


class _Opening(NamedTuple):
    """The part of an axis in which a view can be seen, and who closes it at either end."""

    span: Span = _EVERYWHERE
    closers: tuple[View | None, View | None] = (None, None)

    def narrowed(self, span: Span, closer: View) -> "_Opening":
        first = closer if span.start >= self.span.start else self.closers[0]
        last = closer if span.end <= self.span.end else self.closers[1]
        return _Opening(self.span & span, (first, last))


def diagnose(toolkit: str, size: Size | None, records: list[dict[str, Any]]) -> Snapshot:
    snapshot = Snapshot(toolkit, size, [View.decode(record) for record in records], [], [])
    for number, view in enumerate(snapshot.views()):
        view.id = number
        binding.add_implied_rules(view, resized=size is not None)
        exemptions.mark_covered_pages(view)
    for window in snapshot.windows:
        naming.name_views(window.walk())
        binding.mark_binding_rules(window)
        found = list(_inspect(window, [_Opening(), _Opening()], judged=True))
        causes = CauseFinder()
        snapshot.findings.extend(
            causes.explain(each) for each in found if isinstance(each, Shortage)
        )
        snapshot.findings.extend(each for each in found if isinstance(each, Finding))
        snapshot.unchecked.extend(find_unchecked(window))
    return snapshot


def _inspect(view: View, openings: list[_Opening], judged: bool) -> Iterator[Shortage | Finding]:
    if judged:
        flat = [axis for axis in AXES if view.size[axis] <= 1]
        if flat and view.role is not Role.LAYOUT:
            yield from _zero_sized(view, flat)
            return
        if view.has_content or any(view.least):
            yield from filter(None, (_shortage(view, axis, openings[axis]) for axis in AXES))
    children = exemptions.shown_on_purpose(view)
    if judged:
        yield from find_overlaps(children)
    if view.role is not Role.LAYOUT:
        openings = [openings[axis].narrowed(view.box[axis], view) for axis in AXES]
    uncovered = [_uncovered(view, children, axis) for axis in AXES]
    for child in exemptions.checked_children(view):
        if exemptions.may_overhang(child, view):
            inner = [_Opening(), _Opening()]
        else:
            inner = list(openings)
            for axis in AXES:
                if child in uncovered[axis]:
                    inner[axis] = inner[axis].narrowed(uncovered[axis][child], view)
        is_part = child.placement is Placement.PART
        yield from _inspect(
            child, inner, judged=child.placement is Placement.SCROLLED or (judged and not is_part)
        )


def _uncovered(parent: View, children: list[View], axis: int) -> dict[View, Span]:
    """What the next child leaves in sight of each. A Qt layout that lacks room piles them up."""
    if parent.size[axis] >= parent.needed[axis]:
        return {}
    starting_in = defaultdict(list)
    for child in children:
        if child.cell is not None and min(child.size):
            starting_in[child.cell[axis].start].append(child)
    tracks = sorted(starting_in)
    origins = [starting_in[track][0].box[axis].start for track in tracks]
    runs_backwards = origins[-1:] < origins[:1]  # Right to left, or bottom to top.
    uncovered = {}
    for child in children:
        if child.cell is None:
            continue
        at = bisect.bisect_left(tracks, child.cell[axis].end)
        following = [
            other.box[axis]
            for track in tracks[at : at + 1]
            for other in starting_in[track]
            if (other.box[1 - axis] & child.box[1 - axis]).length > _TOLERANCE
        ]
        if following and runs_backwards:
            uncovered[child] = Span(max(span.end for span in following), _EVERYWHERE.end)
        elif following:
            uncovered[child] = Span(_EVERYWHERE.start, min(span.start for span in following))
    return uncovered


def _zero_sized(view: View, flat_axes: list[int]) -> Iterator[Shortage]:
    lost = list(exemptions.content_inside(view))
    for axis in reversed(flat_axes):
        needs = max([view.needed[axis], *(each.needed[axis] for each in lost)])
        is_hairline = view.size[axis] == 1 and view.has_content and needs <= 1 + _TOLERANCE
        if lost and not is_hairline and not (view.role is Role.GAUGE and view.size[axis]):
            hidden = tuple(each for each in lost if each is not view)
            kind, seam = FindingKind.ZERO_SIZED, (view.box[axis],)
            yield Shortage(kind, view, axis, needs, view.size[axis], seam, hides=hidden)
            return


def _shortage(view: View, axis: int, opening: _Opening) -> Shortage | None:
    size, content = view.size[axis], view.content_span(axis)
    has = (view.box[axis] & opening.span).length
    least = view.least[axis] and view.least[axis] + sum(view.insets[axis])
    is_squeezed = least - size > _TOLERANCE
    if not view.has_content:  # A group, of which only the title is its own.
        lost = _outside(_wanted_span(view, axis, least), view.box[axis])
        return (
            Shortage(FindingKind.SQUEEZED, view, axis, least, size, lost) if is_squeezed else None
        )
    needs = max(view.needed[axis], least)
    if content.length - (content & opening.span).length > _TOLERANCE + _frame_width(view, axis):
        closer = opening.closers[content.end > opening.span.end]
        wants = needs if is_squeezed or has < needs <= size else size
        lost = _outside(_wanted_span(view, axis, wants), view.box[axis] & opening.span)
        return Shortage(FindingKind.CLIPPED, view, axis, wants, has, lost, clipped_by=closer)
    if is_squeezed:
        kind = FindingKind.CLIPPED if view.role is Role.DRAWING else FindingKind.SQUEEZED
        lost = _outside(_wanted_span(view, axis, needs), view.box[axis])
        return Shortage(kind, view, axis, needs, size, lost)
    return None


def _wanted_span(view: View, axis: int, length: int) -> Span:
    """The view's own span, or where content of a greater length spills out of it."""
    span = view.box[axis]
    excess = max(length - span.length, 0)
    before = round(excess * view.overflow[axis])
    return Span(span.start - before, span.end + excess - before)


def _outside(whole: Span, seen: Span) -> tuple[Span, ...]:
    if not seen.length:
        return (whole,)
    ends = (Span(whole.start, seen.start), Span(seen.end, whole.end))
    return tuple(span for span in ends if span.length)


def _frame_width(view: View, axis: int) -> int:
    """A control can lose the edge of its frame, and still be read and used."""
    if view.role in (Role.TEXT, Role.DRAWING):
        return 0
    return min(max(view.size[axis] - view.least[axis], 0) // 2, 3)
