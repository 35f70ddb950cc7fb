"""Names the program's views that no check has covered, so that a clean result claims no more."""

from collections.abc import Iterator

from redzone.views import exemptions
from redzone.views.model import Obstacle, Placement, Role, Unchecked, View


def find_unchecked(parent: View) -> Iterator[Unchecked]:
    """The outermost ones."""
    checked = set(exemptions.checked_children(parent))
    for child in parent.children:
        if child.obstacle:
            yield Unchecked(child, child.obstacle)
        elif child not in checked:
            yield from (Unchecked(each, Obstacle.HIDDEN) for each in _made_by_program(child))
        elif child.in_background and not _has_any_content(child):
            yield Unchecked(child, Obstacle.EMPTY)
        else:
            yield from find_unchecked(child)


def _has_any_content(root: View) -> bool:
    return any(view.has_content or any(view.least) or view.obstacle for view in root.walk())


def _made_by_program(view: View) -> Iterator[View]:
    """Toolkits keep many parts of their own hidden, and programs their spare scroll bars."""
    if view.source is None or view.role is Role.LAYOUT:
        for child in view.children:
            yield from _made_by_program(child)
    elif _has_any_content(view) and (view.role, view.placement) != (Role.GAUGE, Placement.PART):
        yield view
