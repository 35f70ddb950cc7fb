"""What built-in checks know: shadow memory, and the variables that the compiler described."""

import ctypes
import re
from collections.abc import Iterator
from typing import NamedTuple

from redzone.abi.process import Root
from redzone.abi.shadow import (
    FRAME_MAGIC,
    RETIRED_FRAME_MAGIC,
    SHADOW_GRANULE,
    FrameHeader,
    GlobalRecord,
    GlobalTable,
    Poison,
    SourceLocation,
)
from redzone.target.memory import Memory, read_record, read_string, read_word

_CHUNK = 4096
_LARGEST_FRAME = 64 * 2**20
_LARGEST_FAKE_FRAME = 64 * 1024
_MOST_TABLES = 100_000


class Variable(NamedTuple):
    name: str
    start: int
    size: int
    file: str | None = None
    line: int | None = None
    function: int | None = None  # the address of the one that it is local to

    def distance(self, address: int) -> int:
        return max(self.start - address, address - self.start - self.size + 1, 0)


class Shadow:
    def __init__(self, memory: Memory, root: Root) -> None:
        self._memory, self._root = memory, root

    def _values(self, address: int, count: int) -> bytes:
        return self._memory.read(self._root.shadow_offset + address // SHADOW_GRANULE, count)

    def poison_at(self, address: int) -> int:
        """For a partly addressable granule, the poison that follows it."""
        value, following = self._values(address, 2).ljust(2, b"\0")
        return following if 0 < value < SHADOW_GRANULE else value

    def _last_before(self, address: int, poison: Poison) -> int | None:
        """The last granule with this poison at or before `address`."""
        end = address - address % SHADOW_GRANULE + SHADOW_GRANULE
        for start in range(end, end - _LARGEST_FRAME, -_CHUNK * SHADOW_GRANULE):
            first = max(start - _CHUNK * SHADOW_GRANULE, 0)
            if (index := self._values(first, (start - first) // SHADOW_GRANULE).rfind(poison)) >= 0:
                return first + index * SHADOW_GRANULE
        return None

    def _frame_start(self, address: int) -> int | None:
        if self.poison_at(address) == Poison.AFTER_RETURN:  # A fake frame is aligned to its size.
            starts = [
                address - address % 2**shift for shift in range(6, _LARGEST_FAKE_FRAME.bit_length())
            ]
        else:
            left = self._last_before(address, Poison.STACK_LEFT) or 0
            starts = list(range(left, max(left - _CHUNK, 0), -SHADOW_GRANULE))
        magic = (FRAME_MAGIC, RETIRED_FRAME_MAGIC)
        return next((start for start in starts if read_word(self._memory, start) in magic), None)

    def locals_around(self, address: int) -> Iterator[Variable]:
        """The variables of the frame that holds `address`."""
        start = self._frame_start(address) or 0
        header = read_record(self._memory, FrameHeader, start)
        if header is None:
            return
        rest = read_string(self._memory, header.description, 65536).partition(" ")[2]
        while match := re.match(r"(\d+) (\d+) (\d+) ", rest):
            offset, size, length = map(int, match.groups())
            text = rest[match.end() :].encode(errors="surrogateescape")
            label, rest = (
                part.decode(errors="replace") for part in (text[:length], text[length + 1 :])
            )
            name, _, line = label.rpartition(":") if re.search(r":\d+$", label) else (label, "", "")
            yield Variable(
                name, start + offset, size, None, int(line) if line else None, header.function
            )

    def alloca_around(self, address: int) -> Variable | None:
        if self.poison_at(address) == Poison.ALLOCA_LEFT:
            ahead = self._values(address, 8)
            start = (
                address // SHADOW_GRANULE
                + len(ahead)
                - len(ahead.lstrip(bytes([Poison.ALLOCA_LEFT])))
            ) * SHADOW_GRANULE
        elif left := self._last_before(address, Poison.ALLOCA_LEFT):
            start = left + SHADOW_GRANULE
        else:
            return None
        size = 0
        while size < _LARGEST_FRAME and (values := self._values(start + size, _CHUNK)):
            rest = values.lstrip(b"\0")
            size += (len(values) - len(rest)) * SHADOW_GRANULE
            if rest:
                return Variable("", start, size + (rest[0] if rest[0] < SHADOW_GRANULE else 0))
        return None

    def _global_records(self) -> Iterator[GlobalRecord]:
        address, size = self._root.globals, ctypes.sizeof(GlobalRecord)
        for _ in range(_MOST_TABLES):
            table = read_record(self._memory, GlobalTable, address)
            if table is None:
                return
            for first in range(0, min(table.count, 2**24), 1024):
                data = self._memory.read(
                    table.records + first * size, min(table.count - first, 1024) * size
                )
                yield from (GlobalRecord * (len(data) // size)).from_buffer_copy(data)
            address = table.next

    def globals_around(self, address: int) -> Iterator[Variable]:
        """The one whose redzone holds `address`, and the one after it."""
        for record in self._global_records():
            if record.start - 64 <= address < record.start + record.size_with_redzone:
                location = read_record(self._memory, SourceLocation, record.location)
                yield Variable(
                    read_string(self._memory, record.name, 1024),
                    record.start,
                    record.size,
                    read_string(
                        self._memory, location.file if location else record.source_file, 4096
                    ),
                    location.line if location else None,
                )
