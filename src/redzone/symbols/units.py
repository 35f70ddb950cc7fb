"""Finds the compilation units that may describe an address, without decoding any."""

import bisect
import struct
from collections.abc import Iterator
from typing import NamedTuple

from redzone.symbols.elf import round_up

_ADDRESS_RANGE = struct.Struct("<QQ")
_LONG_FORMAT = 0xFFFFFFFF
# A unit's own attributes, the start of its address table among them, lie this near its start.
_ROOT_ENTRY_REACH = 64

# One form of entry: a compilation unit with no attributes and no children.
BLANK_ABBREVIATIONS = b"\x01\x11\x00\x00\x00\x00"

Buffer = bytes | memoryview


class _Record(NamedTuple):
    """One length-prefixed part of a DWARF section."""

    start: int
    body: int
    end: int
    offset_size: int


def _records(section: Buffer) -> Iterator[_Record]:
    start = 0
    while start + 4 <= len(section):
        (length,) = struct.unpack_from("<I", section, start)
        body, offset_size = start + 4, 4
        if length == _LONG_FORMAT:
            (length,) = struct.unpack_from("<Q", section, body)
            body, offset_size = start + 12, 8
        if length == 0 or body + length > len(section):
            return
        yield _Record(start, body, body + length, offset_size)
        start = body + length


class UnitIndex:
    """Units are named by their offsets in .debug_info."""

    def __init__(self, info: Buffer, address_ranges: Buffer, address_tables: Buffer) -> None:
        self._info = info
        self._address_tables = bytes(address_tables)
        self._units = {unit.start: unit for unit in _records(info)}
        self._ranges = sorted(_listed_ranges(address_ranges))
        # Units without address ranges: all of clang's, and those of gcc's that hold no code.
        self.unlisted = frozenset(self._units) - {unit for _, _, unit in self._ranges}
        self._unlisted = [self._units[start] for start in sorted(self.unlisted)]
        self._by_function: dict[int, frozenset[int]] = {}

    def blank_headers(self, abbreviation_offset: int) -> Iterator[tuple[int, int, bytes]]:
        """For each unit: where to write what, so that it keeps its size but seems to be empty.
        `abbreviation_offset` is where BLANK_ABBREVIATIONS is in .debug_abbrev."""
        for unit in self._units.values():
            table = abbreviation_offset.to_bytes(unit.offset_size, "little")
            # DWARF 4, that table, 8-byte addresses, and one entry of the table's only form.
            yield unit.start, unit.body, b"\x04\x00" + table + b"\x08\x01"

    def candidates(self, address: int, function_start: int | None) -> frozenset[int]:
        """The unit that describes `address`, and now and then a few that do not."""
        end = bisect.bisect_left(self._ranges, (address + 1,))
        if end and address < self._ranges[end - 1][1]:
            return frozenset([self._ranges[end - 1][2]])
        if function_start is None:
            return self.unlisted
        if function_start not in self._by_function:
            self._by_function[function_start] = frozenset(self._mentioning(function_start))
        return self._by_function[function_start]

    def unlisted_before_v5(self) -> frozenset[int]:
        """Units that `candidates` misses if they are split: their address tables have no bounds."""
        return frozenset(unit.start for unit in self._unlisted if self._info[unit.body] < 5)

    def _mentioning(self, function_start: int) -> Iterator[int]:
        """clang lists no ranges, but a function's unit must spell out where the function starts:
        in place up to DWARF 4, and since then in the unit's address table."""
        spelling = struct.pack("<Q", function_start)
        tables = [
            struct.pack("<I", table.body + 4)
            for table in _records(self._address_tables)
            if self._address_tables.find(spelling, table.body, table.end) >= 0
        ]
        for unit in self._unlisted:
            root = bytes(self._info[unit.body : unit.body + _ROOT_ENTRY_REACH])
            if any(table in root for table in tables) or (
                not tables and spelling in bytes(self._info[unit.body : unit.end])
            ):
                yield unit.start


def _listed_ranges(section: Buffer) -> Iterator[tuple[int, int, int]]:
    """The start, end and unit of each range in .debug_aranges."""
    for record in _records(section):
        unit_field = record.body + 2
        unit = int.from_bytes(section[unit_field : unit_field + record.offset_size], "little")
        header_size = unit_field + record.offset_size + 2 - record.start
        first = record.start + round_up(header_size, _ADDRESS_RANGE.size)
        for start, size in _ADDRESS_RANGE.iter_unpack(section[first : record.end]):
            if start and size:  # The linker moves code that it discards to 0.
                yield start, start + size, unit
