"""Walks up from a view that lacks room to the rule responsible.

The walk ends at a *limit*: a fixed or maximum size, a manual position, or the window. On the way
it collects *takers*: rules that spend room inside that limit on nothing. The largest taker is
blamed if it is out of the ordinary and explains enough of the shortage; else the limit is.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from redzone.views.exemptions import shown_on_purpose
from redzone.views.model import (
    DIMENSIONS,
    Cause,
    Finding,
    FindingKind,
    Placement,
    Role,
    Rule,
    RuleKind,
    Span,
    View,
)

_USUAL_MARGIN = 12  # Toolkits and style guides use up to this much by default.
_STRAY_MARGIN = 24
_USUAL_FIELD = 240  # Its text scrolls, so a wider one could give way.
_MOST_CONTRIBUTORS = 4
_SIZES = (RuleKind.FIXED, RuleKind.MINIMUM, RuleKind.REQUESTED)


@dataclass(frozen=True)
class Shortage:
    kind: FindingKind
    view: View
    axis: int
    needs: int
    has: int
    lost: tuple[Span, ...]
    clipped_by: View | None = None  # The ancestor that is too small, if the view itself is not.
    hides: tuple[View, ...] = ()


class _Taker(NamedTuple):
    pixels: int
    cause: Cause


class CauseFinder:
    def __init__(self) -> None:
        self._within: dict[tuple[View, int], list[_Taker]] = {}
        self._ranked: dict[tuple[View, int], list[View]] = {}
        self._inflated: dict[View, bool] = {}

    def explain(self, shortage: Shortage) -> Finding:
        view, axis = shortage.view, shortage.axis
        path, limit = _walk_to_limit(shortage)
        takers = _largest(self._takers_along(path, axis))
        missing = shortage.needs - shortage.has
        if not self._is_inflated(limit.view):
            missing = max(missing, limit.view.needed[axis] - limit.view.size[axis])
        suspects = [each for each in takers if _explains(each, shortage, missing, limit)]
        # Empty space goes before a scrolling view's size, which is at least in use.
        blamed = min(suspects, key=lambda t: t.cause.view.role is Role.SCROLL, default=None)
        if blamed is None:
            cause, reason = limit, _limit_reason(view, limit)
        else:
            cause = blamed.cause
            share = "the rest" if blamed.pixels >= missing else f"{blamed.pixels} px of the rest"
            reason = f"{_mention(cause, view)} takes {share}"
        cause.rule.binding = True
        others = [each for each in (limit, *(t.cause for t in takers)) if each != cause]
        return Finding(
            shortage.kind,
            view,
            f"{_symptom(shortage)}: {reason}",
            cause,
            tuple(others[:_MOST_CONTRIBUTORS]),
            axis,
            shortage.needs,
            shortage.has,
            lost=tuple((view.box[0], s) if axis else (s, view.box[1]) for s in shortage.lost),
        )

    def _is_inflated(self, root: View) -> bool:
        """Whether the view's total need counts room that something in it could do without."""
        if root not in self._inflated:
            self._inflated[root] = any(map(_is_greedy, root.walk()))
        return self._inflated[root]

    def _takers_along(self, path: list[View], axis: int) -> Iterator[_Taker]:
        if any(path[0].insets[axis]):
            yield from _blanks(path[0], axis, RuleKind.MARGIN)
        for view, parent in itertools.pairwise(path):
            yield from _blanks(view, axis, RuleKind.PADDING)
            if view.role is Role.CONTAINER:
                yield from _oversize(view, axis)
            if view.placement is Placement.MANUAL:
                continue
            yield from _inner_blanks(parent, axis)
            rivals = (each for each in self._by_waste(parent, axis) if _competes(each, view, axis))
            for rival in itertools.islice(rivals, _MOST_CONTRIBUTORS):
                yield from self._takers_within(rival, axis)

    def _by_waste(self, parent: View, axis: int) -> list[View]:
        """The children that waste any room, worst first."""
        if (parent, axis) not in self._ranked:
            wasteful = [
                each for each in shown_on_purpose(parent) if self._takers_within(each, axis)
            ]
            wasteful.sort(key=lambda child: -self._takers_within(child, axis)[0].pixels)
            self._ranked[parent, axis] = wasteful
        return self._ranked[parent, axis]

    def _takers_within(self, view: View, axis: int) -> list[_Taker]:
        if (view, axis) not in self._within:
            takers = [*_blanks(view, axis, RuleKind.PADDING), *_oversize(view, axis)]
            takers += _inner_blanks(view, axis)
            if not view.has_content and not view.rules_on(axis, RuleKind.FIXED):
                for child in shown_on_purpose(view):
                    takers += self._takers_within(child, axis)
            self._within[view, axis] = _largest(iter(takers)) if view.size[axis] else []
        return self._within[view, axis]


def _explains(taker: _Taker, shortage: Shortage, missing: int, limit: Cause) -> bool:
    """`missing` is what all the views inside the limit lack together."""
    is_stray = taker.cause.rule.value >= _STRAY_MARGIN
    if limit.view.placement is not Placement.WINDOW:  # The limit is itself a likely mistake.
        return is_stray and taker.pixels >= missing
    if is_stray:
        return 2 * taker.pixels >= shortage.needs - shortage.has and 4 * taker.pixels >= missing
    return taker.cause.rule.value > _USUAL_MARGIN and taker.pixels >= missing


def _largest(takers: Iterator[_Taker]) -> list[_Taker]:
    return heapq.nlargest(_MOST_CONTRIBUTORS, takers, key=lambda taker: taker.pixels)


def _blanks(view: View, axis: int, *kinds: RuleKind) -> list[_Taker]:
    rules = view.rules_on(axis, *kinds)
    return [_Taker(rule.blank, Cause(view, rule)) for rule in rules if rule.blank]


def _inner_blanks(view: View, axis: int) -> list[_Taker]:
    kinds = (RuleKind.MARGIN, RuleKind.INSET, RuleKind.SPACING, RuleKind.SPACER, RuleKind.TRACK)
    return _blanks(view, axis, *kinds)


def _is_greedy(view: View) -> bool:
    """Tk gives a text, list or long field all that it asks for, though it could scroll in less."""
    if view.role is Role.FIELD:
        return view.needed[0] > _USUAL_FIELD
    return view.role is Role.SCROLL and any(rule.kind is RuleKind.REQUESTED for rule in view.rules)


def _oversize(view: View, axis: int) -> list[_Taker]:
    """The room that a view holds beyond what it has to show."""
    sizes = [rule for rule in view.rules_on(axis, *_SIZES) if rule.binding]
    if _is_greedy(view) and view.size[axis] <= view.preferred[axis]:
        sizes = view.rules_on(axis, RuleKind.REQUESTED, RuleKind.FIXED) or sizes
    used = {
        Role.SCROLL: 0,
        Role.DECORATION: 0,
        Role.FIELD: min(view.needed[axis], _USUAL_FIELD),
        Role.DRAWING: view.least[axis],
        Role.CONTAINER: _extent_of_children(view, axis),
    }.get(view.role, view.needed[axis])
    spare = view.size[axis] - used
    return [_Taker(spare, Cause(view, sizes[0]))] if sizes and spare > _USUAL_MARGIN else []


def _extent_of_children(view: View, axis: int) -> int:
    if view.needed[axis] < view.size[axis] and view.needed[axis]:
        return view.needed[axis]
    ends = (child.box[axis].end - view.box[axis].start for child in view.shown_children())
    return max(ends, default=0)


def _competes(rival: View, view: View, axis: int) -> bool:
    """Whether room that `rival` gave up along the axis could go to its sibling `view`."""
    if rival is view or rival.placement is Placement.MANUAL:
        return False
    if rival.cell and view.cell:
        return not (rival.cell[axis] & view.cell[axis]).length
    turns = [rule.value for rule in view.rules if rule.kind is RuleKind.ORDER]
    if turns:  # pack serves its widgets in order.
        return any(rule.value < turns[0] for rule in rival.rules_on(axis, RuleKind.ORDER))
    return not (rival.box[axis] & view.box[axis]).length


def _walk_to_limit(shortage: Shortage) -> tuple[list[View], Cause]:
    """The views from the one in need up to the one that limits it, and the limiting rule."""
    path, axis = [shortage.view], shortage.axis
    while shortage.clipped_by not in (None, path[-1]):
        view, parent = path[-1], path[-1].parent
        assert parent is not None  # clipped_by is an ancestor.
        if parent is shortage.clipped_by and (rule := _overhanging_rule(view, parent, axis)):
            return path, Cause(view, rule)
        path.append(parent)
    while (rule := _limiting_rule(path[-1], axis)) is None:
        assert path[-1].parent is not None  # A window always has a limit.
        path.append(path[-1].parent)
    return path, Cause(path[-1], rule)


def _overhanging_rule(view: View, parent: View, axis: int) -> Rule | None:
    """The manual position or size that puts a view over its parent's edge."""
    if view.placement is not Placement.MANUAL:
        return None
    if view.size[axis] <= parent.size[axis]:
        return view.rules_on(axis, RuleKind.POSITION)[0]
    is_oversized = view.role is Role.CONTAINER and parent.placement is Placement.WINDOW
    return next(iter(view.rules_on(axis, RuleKind.FIXED)), None) if is_oversized else None


def _limiting_rule(view: View, axis: int) -> Rule | None:
    caps = view.rules_on(axis, RuleKind.WINDOW, RuleKind.FIXED, RuleKind.MAXIMUM)
    binding = [rule for rule in caps if rule.binding]
    if binding:
        # A size that the program set says more than the window's size, which follows from it.
        return min(binding, key=lambda rule: rule.kind is RuleKind.WINDOW)
    asked_for_nothing = max(view.size[axis], view.preferred[axis], view.needed[axis]) <= 1
    if asked_for_nothing or view.placement is Placement.SCROLLED:
        return view.rules_on(axis, RuleKind.CONTENT)[0]
    return None


def _mention(cause: Cause, victim: View) -> str:
    if cause.view is victim:
        return f"its own {cause.rule.text}"
    return f"the {cause.rule.text} of `{cause.view.name}`"


def _limit_reason(view: View, limit: Cause) -> str:
    if limit.rule.kind is RuleKind.POSITION:
        return f"{_mention(limit, view)} puts it over the edge"
    if limit.rule.kind is RuleKind.CONTENT:
        subject = "it" if limit.view is view else f"`{limit.view.name}`"
        if limit.rule.value <= 1:
            return f"{subject} asks for no room, having neither a size nor a layout to give it one"
        if limit.rule.axis is not None and limit.view.size[limit.rule.axis] < limit.rule.value:
            return f"{subject} is not resized to its content by the view that scrolls it"
    return f"{_mention(limit, view)} leaves no more"


def _symptom(shortage: Shortage) -> str:
    name, dimension = shortage.view.name, DIMENSIONS[shortage.axis]
    if shortage.needs > max(shortage.has, 1):
        symptom = f"{name} needs {shortage.needs} px of {dimension} and has {shortage.has}"
    else:
        symptom = f"{name} has no {dimension}"
    if not shortage.hides:
        return symptom
    first, *more = shortage.hides
    return f"{symptom}, which hides {first.name}" + (f" and {len(more)} more" if more else "")
