"""Records a Qt window as a tree of views. A nested layout is a view that draws nothing."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from . import origins, qt_content, qt_origins, qt_pictures, qt_rules, records
from .qt_objects import COMPOSITES, Binding, Native, pair
from .qt_pages import Pages
from .records import Record

_WITH_CELLS = ("QBoxLayout", "QGridLayout", "QFormLayout")
_PROPERTIES = (
    *("windowTitle", "title", "text", "currentText", "placeholderText", "value", "checked"),
    *("wordWrap", "enabled", "toolTip", "styleSheet"),
)


def describe_window(qt: Binding, window: Native) -> Record[str, Any]:
    with contextlib.ExitStack() as undo:
        view = _Walk(qt, Pages(qt, window, undo)).widget(window, (0, 0), "window")
    view["size_set_at"] = qt_rules.size_set_at(window)
    return view


class _Walk:
    def __init__(self, qt: Binding, pages: Pages) -> None:
        self._qt, self._pages = qt, pages

    def widget(
        self, widget: Native, origin: tuple[int, int], placement: str, scrolls: bool = False
    ) -> Record[str, Any]:
        if placement != "window":
            origin = (origin[0] + widget.x(), origin[1] + widget.y())
        children = widget.child_widgets()
        view = _identity(widget)
        view.update(
            qt_content.measure(widget, bool(children)),
            frame=[*origin, *pair(widget.size())],
            preferred=widget.hint("sizeHint"),
            visible=widget.isVisible(),
            laid_out=widget.isVisible(),
            placement=placement,
            properties=_properties(widget),
            rules=qt_rules.widget_rules(self._qt, widget),
        )
        view.update(self._pages.facts_of(widget))
        if view["role"] in ("control", "field"):
            view["insets"] = qt_content.style_sheet_padding(self._qt, widget)
        if view["role"] in ("control", "field") and any(map(any, view["insets"])):
            set_at = qt_origins.of_style(self._qt, widget, "padding")
            view["rules"] += qt_rules.margins(view["insets"], "style sheet padding", set_at)
        if view["visible"]:
            self._add_picture(view, widget, origin)
        elif view["laid_out"] and _paints(view, widget) and qt_pictures.axes_below_hint(widget):
            view["obstacle"] = records.ARRANGES_ITSELF  # Only its painting could tell.
        if placement == "manual":
            view["rules"] += qt_rules.manual_rules(widget)
        unplaced = {id(child.target): child for child in children}
        if widget.layout() is not None:
            layout = Native(widget.layout())
            if origins.source_of(layout.target):  # Qt calls a main window's own "_layout".
                view["name"] = view["name"] or layout.objectName()
            view["properties"]["layout"] = type(layout.target).__name__
            self._fill(view, layout, origin, unplaced)
        viewport = widget.viewport() if widget.is_a("QScrollArea", "QMdiArea") else None
        for child in unplaced.values():
            where = "scrolled" if scrolls else _placement(widget, child)
            view["children"].append(self.widget(child, origin, where, child.target is viewport))
        return view

    def _fill(
        self,
        view: Record[str, Any],
        layout: Native,
        origin: tuple[int, int],
        unplaced: dict[int, Native],
    ) -> None:
        """Add the layout's rules and items to `view`, and take its widgets out of `unplaced`."""
        view["rules"] += qt_rules.layout_rules(layout)
        if layout.is_a("QStackedLayout") and view["role"] != "layout":
            view["children"] += self._stacked_pages(layout, origin, unplaced)
        if not layout.is_a(*_WITH_CELLS):
            return
        for index in range(layout.count()):
            item = layout.itemAt(index)
            if isinstance(item, self._qt.widgets.QSpacerItem):
                view["rules"] += qt_rules.spacer_rules(layout, item)
                continue
            if isinstance(item, self._qt.widgets.QLayout):
                child = self._layout(Native(item), origin, unplaced, view)
            elif item is not None and id(item.widget()) in unplaced:
                placement = "part" if view["role"] in ("field", "gauge", "scroll") else "layout"
                child = self.widget(unplaced.pop(id(item.widget())), origin, placement)
            else:
                continue
            child["cell"] = qt_rules.cell_of(layout, index)
            child["rules"] += qt_rules.item_rules(layout, index, item, child["cell"])
            view["children"].append(child)

    def _stacked_pages(
        self, stack: Native, origin: tuple[int, int], unplaced: dict[int, Native]
    ) -> list[Record[str, Any]]:
        """In their own order. Qt's changes as they are turned, and so would their names."""
        if stack.stackingMode().name != "StackOne":
            return []
        pages = (unplaced.pop(id(stack.widget(index)), None) for index in range(stack.count()))
        return [self.widget(page, origin, "layout") for page in pages if page]

    def _layout(
        self,
        layout: Native,
        origin: tuple[int, int],
        unplaced: dict[int, Native],
        parent: Record[str, Any],
    ) -> Record[str, Any]:
        x, y, width, height = layout.geometry().getRect()
        view = _identity(layout)
        view.update(
            records.content("layout", pair(layout.target.minimumSize())),
            frame=[origin[0] + x, origin[1] + y, max(width, 0), max(height, 0)],
            preferred=layout.hint("sizeHint"),
            visible=parent["visible"],
            laid_out=parent["laid_out"],
            placement="layout",
        )
        self._fill(view, layout, origin, unplaced)
        return view

    def _add_picture(self, view: Record[str, Any], widget: Native, origin: tuple[int, int]) -> None:
        if _echo_mode(widget) != "PasswordEchoOnEdit":  # Which shows its text while it is edited.
            view["image"] = qt_pictures.picture_of(self._qt, widget, origin)
        if _paints(view, widget):
            for axis in qt_pictures.axes_that_spill(self._qt, widget):
                view["needed"][axis] = view["least"][axis] = view["preferred"][axis]


def _paints(view: Record[str, Any], widget: Native) -> bool:
    return view["role"] == "drawing" and widget.overrides("paintEvent")


def _identity(item: Native) -> Record[str, Any]:
    return {
        "class": type(item.target).__name__,
        "name": item.objectName(),
        "source": origins.source_of(item.target),
        "properties": {},
        "rules": [],
        "children": [],
    }


def _placement(parent: Native, child: Native) -> str:
    if parent.is_a(*COMPOSITES) or parent.objectName() == "qt_scrollarea_viewport":
        return "part"
    if parent.is_a("QSplitter") or child.is_a("QDockWidget"):
        return "pane"
    layout = parent.layout()
    if parent.is_a("QTabWidget") or (layout is not None and _manages(layout, child)):
        return "layout"
    return "manual"


def _manages(layout: Any, child: Native) -> bool:
    nested = (each for each in layout.children() if each.inherits("QLayout"))
    return layout.indexOf(child.target) >= 0 or any(_manages(each, child) for each in nested)


def _echo_mode(widget: Native) -> str:
    if widget.is_a("QComboBox") and widget.lineEdit() is not None:
        widget = Native(widget.lineEdit())
    return str(widget.echoMode().name) if widget.is_a("QLineEdit") else "Normal"


@functools.lru_cache(maxsize=None)  # noqa: UP033 - functools.cache is new in Python 3.9
def _properties_of(qt_class: type) -> list[str]:
    return [name for name in _PROPERTIES if hasattr(qt_class, f"set{name[0].upper()}{name[1:]}")]


def _properties(widget: Native) -> dict[str, str]:
    # Not through metaObject(): PySide6 would tie that shared object's life to this widget's.
    values = {name: widget.property(name) for name in _properties_of(widget.qt_class)}
    if _echo_mode(widget) != "Normal":
        values.update(dict.fromkeys(values.keys() & {"text", "currentText"}, records.HIDDEN_TEXT))
    font = widget.fontInfo()
    values["font"] = f"{font.family()} {font.pixelSize()} px"
    return {
        name: records.shortened(value) for name, value in values.items() if value not in ("", None)
    }
