"""Notes the lines that call Qt's constructors and setters, and finds the one behind a rule."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

from . import hooks, origins
from .qt_objects import Binding, Native
from .records import DIMENSIONS, Source

ADDERS = (
    *("addWidget", "insertWidget", "addLayout", "insertLayout"),
    *("addRow", "insertRow", "setWidget", "setLayout"),
)
_SETTERS = {
    *(
        f"set{limit}{what}"
        for limit in ("Minimum", "Maximum", "Fixed")
        for what in ("Width", "Height", "Size")
    ),
    *("move", "resize", "setGeometry", "adjustSize", "setSizePolicy", "setStyleSheet"),
    *("setContentsMargins", "setSpacing", "setHorizontalSpacing", "setVerticalSpacing"),
}
# A layout's methods whose arguments say which item, row or column they are about.
_ITEM_SETTERS = {
    *ADDERS,
    *("setStretch", "setStretchFactor", "setAlignment", "setRowStretch", "setColumnStretch"),
    *("setRowMinimumHeight", "setColumnMinimumWidth"),
}
_SPACER_ADDERS = {"addSpacing", "insertSpacing", "addStretch", "insertStretch"}


def watch(widgets: Any) -> None:
    bases = (widgets.QWidget, widgets.QLayout, widgets.QSpacerItem)

    def note_item(name: str, layout: Any, /, *args: Any, **_: Any) -> None:
        for item in (each for each in args if isinstance(each, bases)):
            origins.note(item, name)
        if args and isinstance(args[0], int) and name not in ADDERS:
            origins.note(layout, (name, args[0]))

    for cls in (getattr(widgets, name) for name in dir(widgets)):
        if not isinstance(cls, type) or not issubclass(cls, bases):
            continue
        own = set(vars(cls))
        # PySide6 gives every class its own __init__; in PyQt6 they all inherit one.
        if cls in bases or "__init__" in own:
            hooks.after_call(cls, "__init__", _note_creation)
        if issubclass(cls, widgets.QLayout):
            own.discard("setGeometry")  # Virtual, and Qt's to call.
            for name in own & _ITEM_SETTERS:
                hooks.after_call(cls, name, functools.partial(note_item, name))
            for name in own & _SPACER_ADDERS:
                hooks.after_call(cls, name, functools.partial(_note_spacer, name))
        for name in own & _SETTERS if cls is not widgets.QSpacerItem else ():
            hooks.on_lookup(cls, name, origins.note)
    hooks.on_lookup(widgets.QApplication, "setStyleSheet", origins.note)


def _note_creation(item: Any, /, *_: Any, **properties: Any) -> None:
    # PyQt6 also runs __init__ when it first wraps an object that Qt made.
    sip = sys.modules.get("PyQt6.sip")
    if sip and isinstance(item, sip.simplewrapper) and not sip.ispycreated(item):
        return
    origins.note_creation(item, [f"set{name[0].upper()}{name[1:]}" for name in properties])


def _note_spacer(name: str, layout: Any, /, *args: Any, **kwargs: Any) -> None:
    pixels = [*args, *kwargs.values()][-1] if name.endswith("Spacing") else 0
    if isinstance(pixels, int):
        origins.note(layout, ("spacer", pixels))


def of_spacer(layout: Native, spacer: Any, pixels: int) -> Source:
    return origins.source_of(spacer) or origins.last_set(layout.target, ("spacer", pixels))


def of_layout(layout: Native, *setters: str) -> Source:
    """Making a layout is what sets its defaults."""
    return origins.last_set(layout.target, *setters) or origins.source_of(layout.target)


def of_limits(qt: Binding, widget: Native, axis: int, *limits: str) -> Source:
    """Of the "Minimum" or "Maximum" size, or both."""
    dimension = DIMENSIONS[axis]
    # Qt marks the limits that it has taken from a style sheet.
    marks = (f"_q_stylesheet_{limit[:3].lower()}{dimension[0]}" for limit in limits)
    styled = any(map(widget.property, marks)) and of_style(qt, widget, f"(min|max)-{dimension}")
    setters = (
        f"set{limit}{what}" for limit in (*limits, "Fixed") for what in (dimension.title(), "Size")
    )
    return styled or origins.last_set(widget.target, *setters)


def of_style(qt: Binding, widget: Native, declaration: str) -> Source:
    """The line that set the nearest style sheet with such a declaration."""
    owner = widget
    while not re.search(declaration, owner.styleSheet()):
        if owner.parentWidget() is None:
            return origins.last_set(qt.widgets.QApplication.instance(), "setStyleSheet")
        owner = Native(owner.parentWidget())
    return origins.last_set(owner.target, "setStyleSheet")
