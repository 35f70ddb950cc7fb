"""Safe access to Qt and its objects, the same for PySide6 and PyQt6."""

from __future__ import annotations

import functools
import importlib
from typing import Any

UNLIMITED = 16777215  # QWIDGETSIZE_MAX
# Qt arranges the children of these itself, overlapping and hiding them as it sees fit.
COMPOSITES = (
    *("QAbstractScrollArea", "QComboBox", "QAbstractSpinBox", "QLineEdit", "QCalendarWidget"),
    *("QTabBar", "QMenuBar", "QMenu", "QToolBar", "QKeySequenceEdit"),
)


class Binding:
    def __init__(self, widgets: Any) -> None:
        self.name: str = widgets.__name__.partition(".")[0]
        self.widgets = widgets
        self.core: Any = importlib.import_module(f"{self.name}.QtCore")
        self.gui: Any = importlib.import_module(f"{self.name}.QtGui")


def pair(size: Any) -> list[int]:
    """Width and height. Qt's -1, for no size, becomes 0."""
    return [max(size.width(), 0), max(size.height(), 0)]


def sides(margins: Any) -> list[list[int]]:
    return [[margins.left(), margins.right()], [margins.top(), margins.bottom()]]


def _is_qt(cls: type) -> bool:
    return cls.__module__.startswith(("PySide6.", "PyQt6."))


class Native:
    """Calls Qt's own methods. Programs often hide them: `self.layout = ...`, `self.width = 640`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.qt_class = next(filter(_is_qt, type(target).__mro__))

    def __getattr__(self, name: str) -> Any:
        return functools.partial(getattr(self.qt_class, name), self.target)

    def is_a(self, *class_names: str) -> bool:
        return any(map(self.inherits, class_names))

    def child_widgets(self) -> list[Native]:
        everything = map(Native, self.children())
        return [each for each in everything if each.isWidgetType() and not each.isWindow()]

    def overrides(self, *methods: str) -> bool:
        classes = [cls for cls in type(self.target).__mro__ if not _is_qt(cls)]
        return any(method in vars(cls) for cls in classes for method in methods)

    def hint(self, method: str) -> list[int]:
        """A size hint as layouts see it, with the program's override."""
        try:
            return pair(getattr(type(self.target), method)(self.target))
        except Exception:  # The override is broken, and layouts get no hint from it either.
            return [0, 0]

    def policies(self) -> list[str]:
        policy = self.sizePolicy()
        return [policy.horizontalPolicy().name, policy.verticalPolicy().name]

    def explicit_minimum(self) -> list[int]:
        """The minimum size that the program set, as opposed to one that a layout imposed."""
        minimum, layout = pair(self.minimumSize()), self.layout()
        if layout is None or not self.isWindow():
            return minimum
        imposed = pair(layout.totalMinimumSize())
        return [0 if minimum[axis] == imposed[axis] else minimum[axis] for axis in (0, 1)]
