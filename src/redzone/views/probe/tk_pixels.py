"""Pictures of Tk widgets. Tk cannot draw off screen, so they are cut from the X window."""

from __future__ import annotations

import ctypes
import struct
import zlib
from ctypes import POINTER, c_char_p, c_int, c_uint, c_ulong, c_void_p
from typing import Any

from . import records
from .records import AXES, Record
from .tk_objects import Widget

_Z_PIXMAP = 2
_ALL_PLANES = 0xFFFFFFFF


class _XImage(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("width", "height", "xoffset", "format")),
        ("data", c_void_p),
        *((name, c_int) for name in ("byte_order", "unit", "bit_order", "pad", "depth")),
        *((name, c_int) for name in ("bytes_per_line", "bits_per_pixel")),
    )


def _grab(display_name: str, window_id: int, area: list[int]) -> bytearray | None:
    """The area as RGB, or None if the server will not give it in true colour."""
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.argtypes, xlib.XOpenDisplay.restype = [c_char_p], c_void_p
    xlib.XSetErrorHandler.argtypes, xlib.XSetErrorHandler.restype = [c_void_p], c_void_p
    xlib.XGetImage.argtypes = [c_void_p, c_ulong, c_int, c_int, c_uint, c_uint, c_ulong, c_int]
    xlib.XGetImage.restype = POINTER(_XImage)
    display = c_void_p(xlib.XOpenDisplay(display_name.encode()))
    if not display:
        return None
    # Xlib's own handler ends the process.
    ignore = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(lambda *_: 0)
    previous = xlib.XSetErrorHandler(ignore)
    image = xlib.XGetImage(display, window_id, *area, _ALL_PLANES, _Z_PIXMAP)
    xlib.XSetErrorHandler(previous)
    rgb = None
    if image and image.contents.bits_per_pixel == 32:
        bgrx = ctypes.string_at(image.contents.data, 4 * area[2] * area[3])
        rgb = bytearray(3 * area[2] * area[3])
        rgb[0::3], rgb[1::3], rgb[2::3] = bgrx[2::4], bgrx[1::4], bgrx[0::4]
    if image:
        xlib.XDestroyImage(image)
    xlib.XCloseDisplay(display)
    return rgb


def _png(width: int, rows: list[bytearray]) -> bytes:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, len(rows), 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows), 3)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def intersection(first: list[int], second: list[int]) -> list[int]:
    start = [max(first[axis], second[axis]) for axis in AXES]
    end = [min(first[axis] + first[axis + 2], second[axis] + second[axis + 2]) for axis in AXES]
    return start + [max(end[axis] - start[axis], 0) for axis in AXES]


class Screenshot:
    """The part of a window that is on the screen, in the window's coordinates."""

    def __init__(self, window: Widget) -> None:
        screen = [-window.number("rootx"), -window.number("rooty")]
        screen += [window.number("screenwidth"), window.number("screenheight")]
        self._area = intersection([0, 0, *window.size()], screen)
        self._rgb = _grab(window.info("screen"), int(window.info("id"), 0), self._area)

    def cut_out(self, frame: list[int], filler: bytes) -> Record[str, Any] | None:
        """A picture of `frame`, which is then painted over, so as not to show in those behind."""
        x, y, width, height = frame = intersection(frame, self._area)
        if self._rgb is None or not width or not height:
            return None
        left, top, stride, _ = self._area
        starts = [3 * ((y - top + row) * stride + x - left) for row in range(height)]
        rows = [self._rgb[start : start + 3 * width] for start in starts]
        for start in starts:
            self._rgb[start : start + 3 * width] = filler * width
        return records.image(_png(width, rows), frame)
