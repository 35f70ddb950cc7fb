"""Names the views that the program did not: after their variable, or else their class."""

import re
from collections import Counter
from collections.abc import Iterable

from redzone.views.model import View

_ASSIGNED_CALL = re.compile(r"(?:\w+\.)*(?P<name>\w+)\s*(?::[^=]+)?=\s*(?:\w+\.)*(?P<call>\w+)\(")


def _variable(view: View) -> str | None:
    if view.source is None:
        return None
    match = _ASSIGNED_CALL.match(view.source.code)
    # ttk has two spellings of some classes: LabelFrame is Labelframe.
    return match["name"] if match and match["call"].lower() == view.class_name.lower() else None


def name_views(views: Iterable[View]) -> None:
    uses: Counter[str] = Counter()
    for view in sorted(views, key=lambda view: not view.name):  # The program's own names first.
        name = view.name or _variable(view) or view.class_name
        uses[name] += 1
        view.name = name if uses[name] == 1 else f"{name}#{uses[name]}"
