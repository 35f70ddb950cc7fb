"""Measures what a Qt widget shows, and how small it can get before some of that is lost.

Size hints are generous (a button asks for 80 px to show "OK"), so `least` comes from the text.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .qt_objects import Binding, Native, pair, sides
from .records import AXES, CAPITAL_HEIGHT, NO_INSETS, Record, content

_SMALLEST_PICTURE = 16
_ROOMY = 4096
_ARROW_WIDTH = 12
_INDICATOR_WIDTH = 14
_ALIGN_RIGHT, _ALIGN_HCENTER, _ALIGN_BOTTOM, _ALIGN_VCENTER = 0x2, 0x4, 0x40, 0x80
_SHOW_MNEMONIC = 0x800


def measure(widget: Native, has_children: bool) -> Record[str, Any]:
    measured = _measure(widget, has_children)
    for axis, policy in enumerate(widget.policies()):
        if policy == "Ignored":  # The program says that any size will do.
            measured["least"][axis] = 0
    return measured


def _measure(widget: Native, has_children: bool) -> Record[str, Any]:
    paints = widget.overrides("paintEvent", "paint_event", "paintGL")
    hint = widget.hint("minimumSizeHint")
    if widget.is_a("QAbstractScrollArea"):
        return content("scroll", hint)
    if widget.is_a("QSizeGrip", "QSplitterHandle", "QRubberBand", "QFocusFrame", "QMenu"):
        return content("decoration")
    if widget.is_a("QLabel") and (widget.text() or not paints):
        return _label(widget, hint, paints)
    if widget.is_a("QAbstractButton"):
        least = (0, 0) if paints else _button_least(widget)
        return content("control", hint, least, overflow=(0.5 * widget.is_a("QPushButton"), 0.5))
    if widget.is_a("QLineEdit", "QComboBox", "QAbstractSpinBox"):
        return content("field", hint, _field_least(widget, hint), overflow=(0, 0.5))
    if widget.is_a("QAbstractSlider", "QProgressBar", "QLCDNumber", "QCalendarWidget"):
        return content("gauge", hint)
    if widget.is_a("QTabBar", "QMenuBar", "QToolBar"):  # These offer what does not fit in a menu.
        return content("decoration", hint)
    if widget.is_a("QGroupBox") and not paints:
        title = widget.fontMetrics().size(_SHOW_MNEMONIC, widget.title().strip())
        return content("container", hint, (title.width(), 0))
    if has_children and not (paints and widget.layout() is None) and not _is_framed_drawing(widget):
        return content("container", hint)
    declared = _declared_size(widget, hint)
    if paints and (any(declared) or not has_children):
        return content("drawing", declared, declared)
    if not has_children and min(declared) >= _SMALLEST_PICTURE:
        return content("drawing", declared, declared)
    return content("container" if has_children else "decoration")


def _is_framed_drawing(widget: Native) -> bool:
    """A dial with a label laid out inside it, say: it paints, and wants more than its children."""
    if widget.isWindow() or not widget.overrides("paintEvent"):
        return False
    return widget.overrides("minimumSizeHint") or min(pair(widget.minimumSize())) > 0


def _declared_size(widget: Native, hint: list[int]) -> list[int]:
    """The smallest size that a custom widget says it can be drawn at."""
    minimum, preferred = widget.explicit_minimum(), widget.hint("sizeHint")
    policies = widget.policies()
    declared = [max(minimum[axis], hint[axis]) for axis in AXES]
    for axis in AXES:
        if not minimum[axis] and policies[axis] in ("Fixed", "Minimum", "MinimumExpanding"):
            declared[axis] = max(declared[axis], preferred[axis])
    return declared


def _leading(widget: Native) -> int:
    """The part of a line's height that letters rarely reach."""
    return int(widget.fontMetrics().height() * (1 - CAPITAL_HEIGHT))


def _label(label: Native, hint: list[int], paints: bool) -> Record[str, Any]:
    flags = int(label.alignment().value)
    anchor = [
        0.5 if flags & _ALIGN_HCENTER else float(bool(flags & _ALIGN_RIGHT)),
        0.5 if flags & _ALIGN_VCENTER else float(bool(flags & _ALIGN_BOTTOM)),
    ]
    if label.layoutDirection().name == "RightToLeft":
        anchor[0] = 1 - anchor[0]
    insets = [[each + label.margin() for each in ends] for ends in sides(label.contentsMargins())]
    chrome = [sum(ends) for ends in insets]
    text = label.text()
    if not text.strip():
        if label.pixmap().isNull():
            return content("decoration")
        if label.hasScaledContents():
            return content("drawing")
        picture = pair(label.pixmap().deviceIndependentSize().toSize())
        return content("drawing", picture, picture, anchor, overflow=anchor)
    needed = _text_size(label, hint, chrome)
    trailing = label.fontMetrics().horizontalAdvance(text[len(text.rstrip(" ")) :])
    blank = _leading(label)
    if "<" not in text:  # Rich text ignores line ends.
        blank += text[len(text.rstrip()) :].count("\n") * label.fontMetrics().lineSpacing()
    least = [needed[0] - chrome[0] - trailing, needed[1] - chrome[1] - blank]
    if paints:  # It elides, scrolls or scales its text.
        return content("gauge", needed)
    if "…" in text and label.overrides("resizeEvent", "setText"):
        least[0] = 0
    return content("text", needed, least, anchor, insets, overflow=anchor)


def _text_size(label: Native, hint: list[int], chrome: list[int]) -> list[int]:
    """QLabel raises its hints to its minimum size, so a twin with none is measured instead."""
    if not any(pair(label.minimumSize())):
        return [hint[0], label.heightForWidth(label.width()) if label.wordWrap() else hint[1]]
    qlabel: Any = next(cls for cls in label.qt_class.__mro__ if cls.__name__ == "QLabel")
    twin = qlabel()
    twin.setTextFormat(label.textFormat())
    twin.setWordWrap(label.wordWrap())
    twin.setStyleSheet("margin: 0; border: none; padding: 0")
    twin.ensurePolished()
    twin.setFont(label.font())
    twin.setText(label.text().replace("&", "") if label.buddy() else label.text())
    width, height = pair(twin.minimumSizeHint())
    if label.wordWrap():
        height = twin.heightForWidth(max(label.width() - chrome[0], 1))
    # The label's own hint is never too small, and knows its style sheet.
    tallest = label.heightForWidth(label.width()) if label.wordWrap() else hint[1]
    return [min(width + chrome[0], hint[0]), min(height + chrome[1], tallest)]


def _button_least(button: Native) -> list[int]:
    elides_or_wraps = button.is_a("QToolButton", "QToolBoxButton", "QCommandLinkButton")
    if elides_or_wraps or not button.text():
        return [0, 0]
    width, height = pair(button.fontMetrics().size(_SHOW_MNEMONIC, button.text()))
    if not button.icon().isNull():
        width += button.icon().actualSize(button.iconSize()).width()
    if button.is_a("QCheckBox", "QRadioButton"):
        width += _INDICATOR_WIDTH
    if len(button.text()) <= 2:  # A symbol, whose ink is much smaller than its line.
        height = min(height, button.fontMetrics().tightBoundingRect(button.text()).height())
    return [width, height - _leading(button)]


def style_sheet_padding(qt: Binding, widget: Native) -> Sequence[Sequence[int]]:
    """Of a button or field that is short of room. A style sheet's padding does not give way."""
    is_styled = widget.testAttribute(qt.core.Qt.WidgetAttribute.WA_StyleSheet)
    if not is_styled or not widget.is_a("QPushButton", "QLineEdit"):
        return NO_INSETS
    size, hint = pair(widget.size()), widget.hint("minimumSizeHint")
    if all(size[axis] >= hint[axis] for axis in AXES):
        return NO_INSETS
    parts = qt.widgets.QStyle.SubElement
    if widget.is_a("QPushButton"):
        option, part = qt.widgets.QStyleOptionButton(), parts.SE_PushButtonContents
    else:
        option, part = qt.widgets.QStyleOptionFrame(), parts.SE_LineEditContents
    option.initFrom(widget.target)
    option.rect = qt.core.QRect(0, 0, _ROOMY, _ROOMY)
    x, y, width, height = widget.style().subElementRect(part, option, widget.target).getRect()
    return [(x, _ROOMY - x - width), (y, _ROOMY - y - height)]


def _field_least(field: Native, hint: list[int]) -> list[int]:
    """Text scrolls in a field, but a few characters must show."""
    metrics = field.fontMetrics()
    if field.is_a("QLineEdit"):
        width = metrics.horizontalAdvance("0")
    else:
        shown = field.currentText() if field.is_a("QComboBox") else field.text()
        width = metrics.horizontalAdvance(shown[:3]) + _ARROW_WIDTH
    return [min(width, hint[0]), metrics.height() - _leading(field)]
