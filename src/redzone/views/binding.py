"""Decides from the real geometry which rules bind, that is, hold a view where it is."""

import bisect
import itertools

from redzone.views.model import AXES, DIMENSIONS, Placement, Role, Rule, RuleKind, View

_BORDER = 4  # Frames and rounding put this much between a rule and the geometry.


def add_implied_rules(view: View, resized: bool) -> None:
    """The content size and the window's size bear on a view like any rule that was set."""
    implied = []
    for axis in AXES:
        content = view.needed[axis] or view.preferred[axis]
        if view.placement is Placement.WINDOW:
            text = f"window {DIMENSIONS[axis]} of {view.size[axis]} px"
            spelling, set_at = ("--size", None) if resized else ("", view.size_set_at)
            implied.append(Rule(RuleKind.WINDOW, axis, view.size[axis], text, spelling, set_at))
        text = f"content {DIMENSIONS[axis]} of {content} px"
        implied.append(Rule(RuleKind.CONTENT, axis, content, text))
    view.rules[:0] = implied


def mark_binding_rules(view: View, neighbours: "_Neighbours | None" = None) -> None:
    inner = _Neighbours(view)
    for rule in view.rules:
        rule.binding = view.laid_out and _binds(view, rule, neighbours, inner)
    for child in view.children:
        mark_binding_rules(child, inner)


def _margin(view: View, kind: RuleKind, axis: int, end: int) -> int:
    return sum(rule.value for rule in view.rules_on(axis, kind) if rule.end == end)


class _Neighbours:
    """The edges of a view's children, each with its padding, and of the room inside its margins."""

    def __init__(self, parent: View) -> None:
        self._parent = parent
        children = [child for child in parent.shown_children() if min(child.size)]
        self.padded = [[self.padded_span(child, axis) for child in children] for axis in AXES]
        self._edges = [
            [sorted(span[end] for span in self.padded[axis]) for end in (0, 1)] for axis in AXES
        ]

    @staticmethod
    def padded_span(view: View, axis: int) -> tuple[int, int]:
        before, after = (_margin(view, RuleKind.PADDING, axis, end) for end in (0, 1))
        return view.box[axis].start - before, view.box[axis].end + after

    def gap_to_margin(self, axis: int, end: int, edge: int) -> int:
        margin = _margin(self._parent, RuleKind.MARGIN, axis, end)
        span = self._parent.box[axis]
        return span.end - margin - edge if end else edge - span.start - margin

    def free_room(self, view: View, axis: int, end: int) -> int:
        """Between the view's padding and the next thing on that side."""
        edge = self.padded_span(view, axis)[end]
        facing = self._edges[axis][1 - end]
        if end:
            at = bisect.bisect_left(facing, edge)
            gaps = [each - edge for each in facing[at : at + 1]]
        else:
            at = bisect.bisect_right(facing, edge)
            gaps = [edge - each for each in facing[max(at - 1, 0) : at]]
        spacing = sum(rule.value for rule in self._parent.rules_on(axis, RuleKind.SPACING))
        return min([self.gap_to_margin(axis, end, edge), *(gap - spacing for gap in gaps)])


def _binds(view: View, rule: Rule, around: _Neighbours | None, inner: _Neighbours) -> bool:
    if rule.axis is None:
        return True
    axis, size = rule.axis, view.size[rule.axis]
    resized = size != view.preferred[axis]

    def has_room(*ends: int) -> bool:
        return around is not None and any(around.free_room(view, axis, e) > _BORDER for e in ends)

    match rule.kind:
        case RuleKind.CONTENT:
            return rule.value > 0 and size in (rule.value, view.preferred[axis])
        case RuleKind.FIXED | RuleKind.REQUESTED:
            return size == rule.value
        case RuleKind.MINIMUM:
            return size <= rule.value
        case RuleKind.MAXIMUM:
            return size >= rule.value
        case RuleKind.POLICY:
            limits = view.rules_on(axis, RuleKind.FIXED, RuleKind.MINIMUM, RuleKind.MAXIMUM)
            return resized == bool(rule.value) and all(size != each.value for each in limits)
        case RuleKind.STRETCH:
            return rule.value > 0 and (resized or has_room(0, 1))
        case RuleKind.ALIGNMENT:
            return has_room(0, 1)
        case RuleKind.PADDING:
            return not has_room(rule.end)
        case RuleKind.MARGIN if view.role in (Role.TEXT, Role.CONTROL, Role.FIELD):
            return size <= max(view.needed[axis], view.preferred[axis]) + _BORDER
        case RuleKind.MARGIN:
            edges = [span[rule.end] for span in inner.padded[axis]]
            gaps = (inner.gap_to_margin(axis, rule.end, edge) for edge in edges)
            return min(gaps, default=0) <= _BORDER
        case RuleKind.SPACING:
            pairs = itertools.pairwise(sorted(inner.padded[axis]))
            return any(a[0] != b[0] and b[0] - a[1] <= rule.value for a, b in pairs)
        case RuleKind.SPACER:
            return rule.measured <= rule.value if rule.value else rule.measured > 0
        case RuleKind.TRACK:
            return rule.measured <= rule.value
        case _:
            return True
