"""A module's functions and their landing pads, from its unwind tables."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from redzone.inserted.image import Image, Segment

_OMITTED, _FROM_HERE = 0xFF, 0x10
_USUAL_INDEX = b"\x01\x1b\x03\x3b"  # version 1, with a table of 32-bit offsets
_FORMATS = {
    encoding: struct.Struct(f"<{letter}")
    for encoding, letter in {0: "Q", 2: "H", 3: "I", 4: "Q", 10: "h", 11: "i", 12: "q"}.items()
}
_VARIABLE_LENGTH = 1


class Functions(NamedTuple):
    spans: list[tuple[int, int]]  # start and end, in order, and none overlaps another
    landing_pads: set[int]


class _Cursor:
    def __init__(self, segment: Segment, address: int) -> None:
        self._data, self._origin, self.address = segment.data, segment.start, address

    def byte(self) -> int:
        self.address += 1
        return self._data[self.address - 1 - self._origin]

    def variable(self) -> int:
        value = shift = 0
        while (byte := self.byte()) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def number(self, encoding: int) -> int:
        if encoding & 15 == _VARIABLE_LENGTH:
            return self.variable()
        layout = _FORMATS[encoding & 15]
        self.address += layout.size
        value: int = layout.unpack_from(self._data, self.address - layout.size - self._origin)[0]
        return value

    def pointer(self, encoding: int) -> int:
        here, value = self.address, self.number(encoding)
        return value + here if value and encoding & 0x70 == _FROM_HERE else value


class _Encodings(NamedTuple):
    code: int
    exception_table: int


def _encodings(cursor: _Cursor) -> _Encodings:
    """Of the entries that share the common record at the cursor."""
    cursor.address += 9
    letters = bytes(iter(cursor.byte, 0))
    found = {"R": 0, "L": _OMITTED}
    for _ in range(4):  # two alignments, the return address's column, and a length
        cursor.variable()
    for letter in letters[1:].decode("ascii"):
        if letter in found:
            found[letter] = cursor.byte()
        elif letter == "P":
            cursor.number(cursor.byte())
    return _Encodings(found["R"], found["L"])


def _landing_pads(cursor: _Cursor, function: int) -> Iterator[int]:
    encoding = cursor.byte()
    origin = function if encoding == _OMITTED else cursor.pointer(encoding)
    if cursor.byte() != _OMITTED:
        cursor.variable()
    encoding, size = cursor.byte(), cursor.variable()
    end = cursor.address + size
    while cursor.address < end:
        _, _, pad = cursor.number(encoding), cursor.number(encoding), cursor.number(encoding)
        cursor.variable()
        if pad:
            yield origin + pad


def _entries(image: Image) -> Iterator[tuple[int, int]]:
    """Where each function starts, and where its unwind entry is."""
    index = image.unwind_index
    if index and image.read(index, 4) == _USUAL_INDEX:
        count = int.from_bytes(image.read(index + 8, 4), "little")
        for start, entry in struct.iter_unpack("<ii", image.read(index + 12, 8 * count)):
            yield index + start, index + entry


def find_functions(image: Image) -> Functions:
    found = Functions([], set())
    known: dict[int, _Encodings] = {}
    segment, code, reached = Segment(0, b"", 0), image.code, 0
    for start, entry in _entries(image):
        if not segment.start <= entry < segment.end:
            segment = image.segment_at(entry)
        cursor = _Cursor(segment, entry + 4)
        common = entry + 4 - cursor.number(3)
        if common not in known:
            known[common] = _encodings(_Cursor(segment, common))
        encodings = known[common]
        cursor.number(encodings.code)
        end = start + cursor.number(encodings.code)
        if not code.start <= start < end <= code.end:
            continue
        if start >= reached:
            found.spans.append((start, end))
        elif found.spans and found.spans[-1][1] > start:
            found.spans.pop()
        reached = max(reached, end)
        if encodings.exception_table != _OMITTED:
            cursor.variable()
            if table := cursor.pointer(encodings.exception_table):
                found.landing_pads.update(
                    _landing_pads(_Cursor(image.segment_at(table), table), start)
                )
    return found
