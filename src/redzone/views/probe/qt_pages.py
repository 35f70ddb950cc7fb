"""Lays out the pages behind a window's tabs and stacks as Qt would, without showing them.

A hidden widget only notes that it was moved or resized, and gets its events when it is shown. So
the program hears of nothing, provided that all is put back before its event loop runs again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from .qt_objects import COMPOSITES, Binding, Native, pair
from .records import ARRANGES_ITSELF, AXES

_ARRANGED_BY_EVENTS = ("QMainWindow", "QMdiArea", "QToolBox", "QDockWidget")
_PENDING = ("WA_PendingMoveEvent", "WA_PendingResizeEvent")
_GEOMETRY_FLAGS = (*_PENDING, "WA_Moved", "WA_Resized")


class Pages:
    """Lays them out when made, and notes on `undo` how to put them back."""

    def __init__(self, qt: Binding, window: Native, undo: contextlib.ExitStack) -> None:
        self._qt = qt
        self._facts: dict[int, dict[str, Any]] = {}
        # Kept, since the facts go by the id of a wrapper.
        self._widgets = widgets = list(_descendants(window))
        hidden = [each for each in widgets if not each.isVisible()]
        for widget in hidden:
            undo.callback(self._restore, widget, widget.geometry(), self._flags_of(widget))
        for widget in widgets:  # Outer pages first.
            if widget.isVisible() or self.facts_of(widget).get("laid_out"):
                for stack in _stacks_in(widget.layout()):
                    self._lay_out_stack(widget, stack)
        for widget in hidden:  # Taking any picture would deliver these.
            self._set_flags(widget, dict.fromkeys(_PENDING, False))

    def facts_of(self, widget: Native) -> dict[str, Any]:
        """What to add to the widget's record."""
        return self._facts.get(id(widget.target), {})

    def _note(self, widget: Native, **facts: Any) -> None:
        self._facts.setdefault(id(widget.target), {}).update(facts)

    def _flags_of(self, widget: Native) -> dict[str, bool]:
        flags = self._qt.core.Qt.WidgetAttribute
        return {name: widget.testAttribute(getattr(flags, name)) for name in _GEOMETRY_FLAGS}

    def _set_flags(self, widget: Native, values: dict[str, bool]) -> None:
        for name, value in values.items():
            widget.setAttribute(getattr(self._qt.core.Qt.WidgetAttribute, name), value)

    def _restore(self, widget: Native, geometry: Any, flags: dict[str, bool]) -> None:
        if widget.geometry() != geometry:
            widget.setGeometry(geometry)
        self._set_flags(widget, flags)
        if self.facts_of(widget).get("laid_out") and widget.layout() is not None:
            widget.layout().invalidate()
            request = self._qt.core.QEvent.Type.LayoutRequest
            self._qt.core.QCoreApplication.removePostedEvents(widget.target, request.value)

    def _lay_out_stack(self, owner: Native, stack: Native) -> None:
        tabs = owner.parentWidget() and Native(owner.parentWidget())
        for index in range(stack.count()):
            page = Native(stack.widget(index))
            if tabs and tabs.is_a("QTabWidget") and tabs.widget(index) is page.target:
                self._note(page, tab=_without_mnemonic(tabs.tabText(index)))
            if page.isHidden() and index != stack.currentIndex():
                self._note(page, in_background=True)
                area = _area_of(stack, owner)
                if _grows_when_shown(page, area, [owner, tabs] if tabs else [owner]):
                    self._note(page, obstacle=ARRANGES_ITSELF)
                else:
                    self._lay_out_page(page, area)

    def _lay_out_page(self, page: Native, area: Any) -> None:
        widgets = list(self._shown_with(page))
        for widget in reversed(widgets):  # Size hints travel up, and geometry down.
            self._note(widget, laid_out=True)
            if widget.layout() is not None:
                widget.layout().activate()
        page.setGeometry(area)
        for widget in widgets:
            self._arrange(widget)

    def _shown_with(self, widget: Native) -> Iterator[Native]:
        if _arranges_itself(widget) or (widget.is_a("QTabWidget") and not self._style_of(widget)):
            self._note(widget, obstacle=ARRANGES_ITSELF)
            return
        yield widget
        for child in _arranged_children(widget):
            yield from self._shown_with(child)

    def _arrange(self, widget: Native) -> None:
        """Place the children as the widget's resize and show events would."""
        if widget.layout() is not None:
            widget.layout().setGeometry(widget.contentsRect())
        elif widget.is_a("QScrollArea"):
            Native(widget.viewport()).setGeometry(widget.contentsRect())
            if widget.widgetResizable() and widget.widget() is not None:
                _fill_viewport(Native(widget.widget()), pair(widget.contentsRect()))
        elif widget.is_a("QSplitter"):
            _share_out(widget)
        elif widget.is_a("QTabWidget"):
            self._arrange_tabs(widget)
        else:
            for child in _arranged_children(widget):
                if not self._flags_of(child)["WA_Resized"]:
                    child.adjustSize()

    def _style_of(self, tabs: Native) -> Any:
        option = self._qt.widgets.QStyleOptionTabWidgetFrame()
        try:
            tabs.initStyleOption(option)
        except RuntimeError:  # PyQt6 keeps it protected in a widget that Qt made.
            return None
        return option

    def _arrange_tabs(self, tabs: Native) -> None:
        option = self._style_of(tabs)
        parts = self._qt.widgets.QStyle.SubElement
        for child in _arranged_children(tabs):
            is_bar = child.is_a("QTabBar")
            part = parts.SE_TabWidgetTabBar if is_bar else parts.SE_TabWidgetTabContents
            child.setGeometry(tabs.style().subElementRect(part, option, tabs.target))


def _descendants(widget: Native) -> Iterator[Native]:
    yield widget
    for child in widget.child_widgets():
        yield from _descendants(child)


def _stacks_in(layout: Any) -> Iterator[Native]:
    if layout is not None and Native(layout).is_a("QStackedLayout"):
        yield Native(layout)
    elif layout is not None:
        for child in Native(layout).children():
            yield from _stacks_in(child) if Native(child).is_a("QLayout") else ()


def _area_of(stack: Native, owner: Native) -> Any:
    """A stacked layout does not keep its geometry, and its page in front may have a maximum."""
    if owner.layout() is stack.target:
        return owner.contentsRect()
    return Native(stack.currentWidget()).geometry()


def _grows_when_shown(page: Native, area: Any, holders: list[Native]) -> bool:
    """Two idioms make a stack only as large as its page in front."""
    follows_page = "Ignored" in page.policies() or any(
        each.is_a("QStackedWidget", "QTabWidget") and each.overrides("minimumSizeHint")
        for each in holders
    )
    return follows_page and any(_smallest(page)[axis] > pair(area)[axis] for axis in AXES)


def _without_mnemonic(title: str) -> str:
    return "&".join(part.replace("&", "") for part in title.split("&&"))


def _arranges_itself(widget: Native) -> bool:
    """Whether its looks depend on code that we must not run."""
    if widget.is_a(*_ARRANGED_BY_EVENTS) or widget.overrides("showEvent", "show_event"):
        return True
    can_rearrange = widget.is_a("QLabel", "QAbstractButton") or bool(_arranged_children(widget))
    return can_rearrange and widget.overrides("resizeEvent", "resize_event")


def _arranged_children(widget: Native) -> list[Native]:
    """Those that show with the widget, without the insides of Qt's own controls."""
    children = [child for child in widget.child_widgets() if not child.isHidden()]
    if widget.is_a("QScrollArea"):
        return [Native(widget.viewport())]
    if widget.is_a("QSplitter"):
        return [child for child in children if not child.is_a("QSplitterHandle")]
    if widget.is_a("QTabWidget"):
        return [child for child in children if child.is_a("QTabBar", "QStackedWidget")]
    return [] if widget.is_a(*COMPOSITES) else children


def _smallest(widget: Native) -> list[int]:
    minimum, hint = pair(widget.minimumSize()), widget.hint("minimumSizeHint")
    return [minimum[axis] or hint[axis] for axis in AXES]


def _fill_viewport(content: Native, room: list[int]) -> None:
    width, height = map(max, _smallest(content), room)
    content.resize(width, max(height, content.heightForWidth(width)))


def _share_out(splitter: Native) -> None:
    """The user can drag the panes, so any sizes will do that respect their minimums."""
    axis, panes = int(splitter.orientation().name == "Vertical"), _arranged_children(splitter)
    frame = list(splitter.contentsRect().getRect())
    room = max(frame[axis + 2] - splitter.handleWidth() * (len(panes) - 1), 0)
    minimums = [_smallest(pane)[axis] for pane in panes]
    spare = room - sum(minimums)
    for pane, minimum in zip(panes, minimums):  # noqa: B905 - Python 3.8
        fair = minimum + spare // len(panes) if spare >= 0 else minimum * room // sum(minimums)
        frame[axis + 2] = fair
        pane.setGeometry(*frame)
        frame[axis] += pair(pane.size())[axis] + splitter.handleWidth()
