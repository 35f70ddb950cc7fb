"""Has a Qt widget paint itself, without its children, off screen."""

from __future__ import annotations

from typing import Any

from . import records
from .qt_objects import Binding, Native, pair
from .records import AXES, Record

_LARGEST_IMAGE = 2048  # A scroll area's content can be far larger than any screen.
_FAST_COMPRESSION = 80
_STRAY_INK = 3  # A pen's width around a drawing that is meant to fill its widget.


def picture_of(qt: Binding, widget: Native, origin: tuple[int, int]) -> Record[str, Any] | None:
    area = widget.rect()
    if max(pair(area)) > _LARGEST_IMAGE:
        corner = widget.visibleRegion().boundingRect().topLeft()
        area &= qt.core.QRect(corner, qt.core.QSize(_LARGEST_IMAGE, _LARGEST_IMAGE))
    if area.isEmpty():
        return None
    image = _blank_image(qt, area)
    if not _paint(qt, widget, image, area):
        return None
    buffer = qt.core.QBuffer()
    image.save(buffer, "PNG", _FAST_COMPRESSION)
    frame = [origin[0] + area.x(), origin[1] + area.y(), *pair(area)]
    return records.image(bytes(buffer.data().data()), frame)


def axes_below_hint(widget: Native) -> list[int]:
    size, hint = pair(widget.size()), widget.hint("sizeHint")
    return [axis for axis in AXES if size[axis] + _STRAY_INK < hint[axis] <= _LARGEST_IMAGE]


def axes_that_spill(qt: Binding, widget: Native) -> list[int]:
    """Where a widget has less than its size hint, and paints at that size all the same.

    A hint alone is only a wish. The painting is recorded unclipped to see whether it adapts.
    """
    size, hint = pair(widget.size()), widget.hint("sizeHint")
    short = axes_below_hint(widget)
    if not short:
        return []
    recording = qt.gui.QPicture()
    _paint(qt, widget, recording, widget.rect())
    bounds = recording.boundingRect()
    if bounds.isEmpty() or max(pair(bounds)) > 2 * _LARGEST_IMAGE:
        return []
    # The bounds of rotated shapes are generous, so the ink itself is measured.
    image = _blank_image(qt, bounds)
    painter = qt.gui.QPainter(image)
    painter.drawPicture(-bounds.x(), -bounds.y(), recording)
    painter.end()
    mask = qt.gui.QBitmap.fromImage(image.createAlphaMask())
    ink = pair(qt.gui.QRegion(mask).boundingRect())
    return [a for a in short if size[a] + 2 * _STRAY_INK < ink[a] <= hint[a] + 2 * _STRAY_INK]


def _blank_image(qt: Binding, area: Any) -> Any:
    image = qt.gui.QImage(area.size(), qt.gui.QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    return image


def _paint(qt: Binding, widget: Native, device: Any, area: Any) -> bool:
    flag = qt.widgets.QWidget.RenderFlag
    without_children = flag.DrawWindowBackground if widget.isWindow() else flag(0)
    render = qt.widgets.QWidget.render  # QGraphicsView has another method of that name.
    try:
        render(widget.target, device, qt.core.QPoint(), qt.gui.QRegion(area), without_children)
    except Exception:  # The program's paintEvent is broken, as it has been told already.
        return False
    return True
