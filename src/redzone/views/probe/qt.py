"""Connects a PySide6 or PyQt6 program to redzone, and resizes its windows."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import hooks, qt_origins
from .qt_objects import Binding, Native, pair
from .qt_tree import describe_window
from .session import Session

_HOTKEY = "Ctrl+Shift+F12"
_connected: list[QtToolkit] = []


def attach(widgets: Any) -> None:
    qt_origins.watch(widgets)
    qt = Binding(widgets)

    def connect(app: Any, /, *_: Any, **__: Any) -> None:
        if _connected:  # A second application means that the first, and its notifier, are gone.
            _connected.pop().session.socket.close()
        _connected.append(QtToolkit(qt, app))

    hooks.after_call(widgets.QApplication, "__init__", connect)


class QtToolkit:
    def __init__(self, qt: Binding, app: Any) -> None:
        self.name = qt.name
        self._qt = qt
        self._kept: list[Any] = []
        self.session = Session(self)
        if not self.session.connect():
            return
        notifier = qt.core.QSocketNotifier
        self._notifier = notifier(self.session.socket.fileno(), notifier.Type.Read, app)
        self._notifier.activated.connect(lambda *_: self.session.on_readable())
        self._hotkey = qt.gui.QShortcut(qt.gui.QKeySequence(_HOTKEY), app)
        self._hotkey.setContext(qt.core.Qt.ShortcutContext.ApplicationShortcut)
        self._hotkey.activated.connect(lambda: self.session.on_hotkey())

    def later(self, milliseconds: int, callback: Callable[[], None]) -> None:
        self._qt.core.QTimer.singleShot(milliseconds, lambda: callback())

    def stop_listening(self) -> None:
        self._notifier.setEnabled(False)

    def windows(self) -> list[Native]:
        # Widgets embedded in a graphics scene count as top-level, too.
        embedded = self._qt.core.Qt.WidgetAttribute.WA_DontShowOnScreen
        everything = map(Native, self._qt.widgets.QApplication.topLevelWidgets())
        shown = [
            each for each in everything if each.isVisible() and not each.testAttribute(embedded)
        ]
        return sorted(shown, key=lambda each: (each.inherits("QDialog"), each.windowTitle()))

    def geometry(self) -> object:
        geometry_of = self._qt.widgets.QWidget.geometry
        widgets = self._qt.widgets.QApplication.allWidgets()
        return sorted(geometry_of(widget).getRect() for widget in widgets)

    def fit(self, window: Native, size: Sequence[int], undo: contextlib.ExitStack) -> None:
        window_type = window.windowType().name
        if window_type not in ("Window", "Dialog", "Tool"):
            return
        before, state = window.size(), window.windowState()
        largest = pair(window.maximumSize() if window_type == "Window" else before)
        minimum = window.explicit_minimum()
        layout = window.layout()

        def restore() -> None:
            with self._quietly(), contextlib.suppress(RuntimeError):  # It may have been deleted.
                window.setMinimumSize(*minimum)
                if layout is not None:
                    layout.setSizeConstraint(constraint)
                    layout.activate()
                window.resize(before)
                window.setWindowState(state)

        if layout is not None:
            constraint = layout.sizeConstraint()
            layout.setSizeConstraint(type(constraint).SetNoConstraint)
        undo.callback(restore)
        window.setWindowState(self._qt.core.Qt.WindowState.WindowNoState)
        with self._quietly():
            window.setMinimumSize(1, 1)
        window.resize(min(size[0], largest[0]), min(size[1], largest[1]))

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        """The offscreen platform warns of every change to a window's minimum size."""
        previous = self._qt.core.qInstallMessageHandler(lambda *_: None)
        try:
            yield
        finally:
            self._qt.core.qInstallMessageHandler(previous)

    def describe(self, records: list[dict[str, Any]]) -> Iterator[None]:
        self._keep_wrappers()
        with self._forgetting_layout_items():
            records.extend(describe_window(self._qt, window) for window in self.windows())
        yield from ()

    def _keep_wrappers(self) -> None:
        """Reading a layout ties PySide6's wrappers of its widgets to that of their parent.

        If Qt made the parent, its wrapper would go with our last reference, and take theirs along.
        """
        if self.name == "PySide6":
            shiboken = sys.modules["shiboken6"].Shiboken
            self._kept = [
                each
                for each in self._qt.widgets.QApplication.allWidgets()
                if not shiboken.createdByPython(each) and not shiboken.ownedByPython(each)
            ]

    @contextlib.contextmanager
    def _forgetting_layout_items(self) -> Iterator[None]:
        """PySide6 misses a layout item's deletion, and would reuse its wrapper for a new object."""
        if self.name != "PySide6":
            yield
            return
        shiboken = sys.modules["shiboken6"].Shiboken
        known = {id(wrapper): wrapper for wrapper in shiboken.getAllValidWrappers()}
        items = (self._qt.widgets.QWidgetItem, self._qt.widgets.QSpacerItem)
        try:
            yield
        finally:
            for wrapper in shiboken.getAllValidWrappers():
                if isinstance(wrapper, items) and id(wrapper) not in known:
                    shiboken.invalidate(wrapper)
