"""Recognises views that are out of sight on purpose."""

from collections.abc import Iterator

from redzone.views.model import AXES, Placement, Role, RuleKind, View

_FAR_AWAY = 5000


def mark_covered_pages(parent: View) -> None:
    """Pages stacked in one place and raised in turn: only the last of each stack shows."""
    panels = [child for child in parent.shown_children() if child.role is Role.CONTAINER]
    fronts = {panel.box: panel for panel in panels}
    for panel in panels:
        panel.in_background = fronts[panel.box] is not panel and min(panel.size) > 1


def shown_on_purpose(parent: View) -> list[View]:
    """The children that the user is meant to see now."""
    return [child for child in checked_children(parent) if not child.in_background]


def checked_children(parent: View) -> list[View]:
    """Those that the user is meant to see, now or on turning to their page."""
    return [
        child
        for child in parent.children
        if child.laid_out and not _is_folded(child) and not _is_parked(child, parent)
    ]


def content_inside(view: View) -> Iterator[View]:
    """The outermost views with content that the user is meant to see in this one."""
    if view.has_content:
        yield view
    else:
        for child in shown_on_purpose(view):
            yield from content_inside(child)


def _is_folded(view: View) -> bool:
    """A pane dragged shut, or a section collapsed by a maximum size of 0."""
    if view.placement is Placement.PANE:
        return min(view.size) <= 1
    limits = (view.rules_on(axis, RuleKind.MAXIMUM, RuleKind.FIXED) for axis in AXES)
    folds = view.role in (Role.CONTAINER, Role.SCROLL)
    return folds and any(rule.value == 0 for rules in limits for rule in rules)


def _is_parked(view: View, parent: View) -> bool:
    """A drawer, a carousel's next page or a tabbed dock, waiting just outside its parent."""
    if view.placement not in (Placement.MANUAL, Placement.PANE) or min(parent.size) <= 1:
        return False
    for span, room in zip(view.box, parent.box, strict=True):
        beyond = span.start - room.end
        if span.length and span.end <= room.start:
            return True
        if beyond >= 0 and (beyond <= 1 or beyond > _FAR_AWAY or view.size == parent.size):
            return True
    return False


def may_overhang(view: View, parent: View) -> bool:
    """Whether the parent is a peephole, through which only part of the view is meant to show."""
    if view.placement is Placement.SCROLLED:
        return True
    if view.placement is not Placement.MANUAL:
        return False
    slid = any(view.box[axis].start < parent.box[axis].start for axis in AXES)
    if view.role is Role.DRAWING:  # A backdrop, with the rest of the window on top of it.
        covers = all(view.box[axis].holds(parent.box[axis]) for axis in AXES)
        return (covers or slid) and len(parent.children) > 1
    if view.role is not Role.CONTAINER:
        return False
    nearby = parent.children + (parent.parent.children if parent.parent else [])
    return slid or any("scrollbar" in each.class_name.lower() for each in nearby)
