"""A module as the loader lays it out, by the module's own addresses."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from redzone.symbols.elf import FILE_HEADER, RELOCATION, SEGMENT_HEADER, string_at

_SYMBOL = struct.Struct("<IBBHQQ")
_LOAD, _DYNAMIC, _UNWIND_INDEX = 1, 2, 0x6474E550
_EXECUTABLE, _WRITABLE = 1, 2
_FIXED_ADDRESS_TYPE = 2
_PLT_RELOCATION_BYTES, _STRINGS, _SYMBOLS, _RELOCATIONS, _RELOCATION_BYTES = 2, 5, 6, 7, 8
_SONAME, _TEXT_RELOCATIONS, _PLT_RELOCATIONS = 14, 22, 23
_INDIRECT_FUNCTION, _INDIRECT_RELOCATION = 10, 37
_FUNCTION, _WEAK = 2, 2
_IMPORTING_RELOCATIONS = (6, 7)


class Segment(NamedTuple):
    start: int
    data: bytes
    flags: int

    @property
    def end(self) -> int:
        return self.start + len(self.data)


class Image:
    """Raises one of symbols.elf.UNREADABLE for a file that makes no sense."""

    def __init__(self, file: memoryview) -> None:
        _, kind, _, _, _, table, _, _, _, _, count, *_ = FILE_HEADER.unpack_from(file)
        self.has_fixed_address: bool = kind == _FIXED_ADDRESS_TYPE
        self.segments: list[Segment] = []
        self.unwind_index = self.end = 0
        self._dynamic: dict[int, int] = {}
        for number in range(count):
            header = SEGMENT_HEADER.unpack_from(file, table + number * SEGMENT_HEADER.size)
            role, flags, offset, address, _, size, memory_size, _ = header
            if role == _LOAD:
                self.segments.append(Segment(address, bytes(file[offset : offset + size]), flags))
                self.end = max(self.end, address + memory_size)
            elif role == _UNWIND_INDEX:
                self.unwind_index = address
            elif role == _DYNAMIC:
                self._dynamic = dict(struct.iter_unpack("<qQ", file[offset:][: size & ~15]))
        code = [each for each in self.segments if each.flags & _EXECUTABLE]
        self.code = max(code, key=lambda each: len(each.data), default=Segment(0, b"", 0))
        self.other_code_bytes = sum(len(each.data) for each in code if each is not self.code)

    @property
    def changes_its_code(self) -> bool:
        return _TEXT_RELOCATIONS in self._dynamic or bool(self.code.flags & _WRITABLE)

    @property
    def has_data_around_code(self) -> bool:
        """Older linkers put read-only data in the same segment, before and after the code."""
        return self.code.start <= self.unwind_index < self.code.end

    def _is_named(self, start: bytes) -> bool:
        name = self._dynamic.get(_STRINGS, 0) + self._dynamic.get(_SONAME, 0)
        return self.read(name, len(start)) == start

    @property
    def is_libc(self) -> bool:
        return self._is_named(b"libc.so.")

    @property
    def is_librt(self) -> bool:
        return self._is_named(b"librt.so.")

    def segment_at(self, address: int) -> Segment:
        """An empty one if the file has nothing there."""
        holders = (each for each in self.segments if each.start <= address < each.end)
        return next(holders, Segment(address, b"", 0))

    def read(self, address: int, size: int) -> bytes:
        segment = self.segment_at(address)
        return segment.data[address - segment.start : address - segment.start + size]

    def _symbols(self) -> Iterator[tuple[int, ...]]:
        dynamic = self._dynamic
        size = (dynamic[_STRINGS] - dynamic[_SYMBOLS]) // _SYMBOL.size * _SYMBOL.size
        return _SYMBOL.iter_unpack(self.read(dynamic[_SYMBOLS], size))

    def _relocations(self) -> Iterator[tuple[int, ...]]:
        for table, table_bytes in (
            (_RELOCATIONS, _RELOCATION_BYTES),
            (_PLT_RELOCATIONS, _PLT_RELOCATION_BYTES),
        ):
            data = self.read(self._dynamic.get(table, 0), self._dynamic.get(table_bytes, 0))
            yield from RELOCATION.iter_unpack(data)

    def _name_at(self, offset: int) -> str:
        address = self._dynamic[_STRINGS] + offset
        segment = self.segment_at(address)
        return string_at(segment.data, address - segment.start)

    def choosers(self) -> Iterator[int]:
        """The functions that the loader calls to choose a variant for the processor."""
        for _, info, _, _, value, _ in self._symbols():
            if info & 15 == _INDIRECT_FUNCTION:
                yield value
        for _, kind, _, addend in self._relocations():
            if kind == _INDIRECT_RELOCATION:
                yield addend

    def imports(self) -> dict[int, str]:
        """Names, by the address of the word in which the loader puts what they stand for."""
        names, chosen, symbols = {}, {}, self._dynamic.get(_SYMBOLS, 0)
        for place, kind, symbol, addend in self._relocations():
            if kind in _IMPORTING_RELOCATIONS:
                entry = self.read(symbols + symbol * _SYMBOL.size, _SYMBOL.size)
                names[place] = self._name_at(_SYMBOL.unpack(entry)[0])
            elif kind == _INDIRECT_RELOCATION:
                chosen[addend] = place
        for name, info, _, _, value, _ in self._symbols() if chosen else ():
            # Of several names for one function, the weak ones are the less usual.
            if value in chosen and (info >> 4 != _WEAK or chosen[value] not in names):
                names[chosen[value]] = self._name_at(name)
        return names

    def exported_function(self, name: str) -> int:
        """0 if there is none, or if the loader chooses it."""
        strings = self._dynamic.get(_STRINGS, 0)
        segment, wanted = self.segment_at(strings), name.encode() + b"\0"
        if wanted in segment.data:
            for offset, info, _, section, value, _ in self._symbols():
                is_defined = section and info & 15 == _FUNCTION
                if is_defined and segment.data.startswith(wanted, strings + offset - segment.start):
                    return value
        return 0
