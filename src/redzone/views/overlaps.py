"""Finds siblings that cover each other's text or controls.

Much overlap is design: a caption on a picture, a badge on a button's corner, a button floating
over a list, a placeholder in a field. So only text, buttons and fields are compared, and panels
that were given the same cell of a grid.
"""

from collections.abc import Iterator

from redzone.views.exemptions import content_inside
from redzone.views.model import AXES, Cause, Finding, FindingKind, Role, RuleKind, Span, View

_TOLERANCE = 3
_COMPARED = (Role.TEXT, Role.CONTROL, Role.FIELD)
_LONGEST_BADGE = 3


def find_overlaps(children: list[View]) -> Iterator[Finding]:
    views = [
        child
        for child in children
        if (child.role in _COMPARED or (child.cell and child.role is Role.CONTAINER))
        and min(child.size) > 1
    ]
    # Sweep along the axis on which the views are spread out most.
    axis = max(AXES, key=lambda axis: len({view.box[axis].start for view in views}))
    reached: list[View] = []
    reported = set()
    for view in sorted(views, key=lambda view: view.box[axis].start):
        reached = [each for each in reached if each.box[axis].end > view.box[axis].start]
        for earlier in reached:
            if (earlier.box[1 - axis] & view.box[1 - axis]).length <= _TOLERANCE:
                continue
            lower, upper = (earlier, view) if earlier.id < view.id else (view, earlier)
            if upper not in reported and _collide(lower, upper):
                reported.add(upper)
                yield _finding(lower, upper)
        reached.append(view)


def _collide(lower: View, upper: View) -> bool:
    if lower.cell and upper.cell and not all((lower.cell[a] & upper.cell[a]).length for a in AXES):
        return False  # Piled up by a layout that lacks room, which is reported as clipping.
    if Role.CONTAINER in (lower.role, upper.role):
        return _panels_collide(lower, upper)
    text = upper.properties.get("text", "")
    if lower.role is upper.role is Role.TEXT and text == lower.properties.get("text"):
        return False  # A drop shadow.
    inside = _holds(lower, upper) and lower.box != upper.box
    if inside and lower.role is Role.FIELD and upper.role is not Role.FIELD:
        return False  # A placeholder, a unit or a clear button.
    is_badge = len(text) <= _LONGEST_BADGE and upper.size[1] < lower.size[1]
    if is_badge and lower.role is not Role.FIELD and upper.size[0] < lower.size[0]:
        return False  # A counter or a close button, pinned to a corner.
    if inside and lower.role is Role.CONTROL:  # A tile with more on it than its own text.
        return bool(lower.least[0]) and _cross([lower.inked_span(axis) for axis in AXES], upper)
    return _cross([lower.content_span(axis) for axis in AXES], upper)


def _panels_collide(lower: View, upper: View) -> bool:
    if lower.role is not upper.role or _holds(upper, lower):  # The latter is a raised page.
        return False
    fills = all(any(rule.value for rule in lower.rules_on(a, RuleKind.POLICY)) for a in AXES)
    if fills and _holds(lower, upper):  # A card over a page.
        return False
    below, above = (
        [each for each in content_inside(view) if each.role in _COMPARED] for view in (lower, upper)
    )
    return any(
        _cross([under.content_span(axis) for axis in AXES], over)
        for under in below
        for over in above
    )


def _holds(outer: View, inner: View) -> bool:
    return all(outer.box[axis].holds(inner.box[axis]) for axis in AXES)


def _cross(spans: list[Span], view: View) -> bool:
    return all((spans[axis] & view.content_span(axis)).length > _TOLERANCE for axis in AXES)


def _finding(lower: View, upper: View) -> Finding:
    shared = [(lower.box[axis] & upper.box[axis]).length for axis in AXES]
    # Blame the axis on which they were meant to be apart: where they share the smaller part.
    axis = min(AXES, key=lambda axis: shared[axis] / max(lower.size[axis], upper.size[axis]))
    placers = [
        Cause(view, rule)
        for view in (upper, lower)
        for rule in view.rules
        if rule.kind is RuleKind.CELL or (rule.kind is RuleKind.POSITION and rule.axis == axis)
    ]
    placers.sort(key=lambda cause: cause.rule.kind is RuleKind.CELL)
    cause, *others = placers or [Cause(upper, upper.rules_on(axis, RuleKind.CONTENT)[0])]
    if cause.rule.kind is RuleKind.CELL:
        reason = f"they share the {cause.rule.text}"
    else:
        reason = f"the {cause.rule.text} of `{cause.view.name}` brings them together"
    message = f"{upper.name} covers part of {lower.name}: {reason}"
    covered = (lower.box[0] & upper.box[0], lower.box[1] & upper.box[1])
    kind = FindingKind.OVERLAPPING
    return Finding(kind, upper, message, cause, tuple(others), other=lower, lost=(covered,))
