"""What a module's image in memory tells without its file. Nothing in the image is trusted."""

import contextlib
import struct
from collections.abc import Callable
from typing import NamedTuple

from redzone.symbols.elf import FILE_HEADER, MAGIC, SEGMENT_HEADER, build_id_in
from redzone.symbols.symbol_table import SymbolTable

HEADER_BYTES = 4096  # These hold its segments and its build id.
_PT_DYNAMIC, _PT_NOTE = 2, 4
_DT_STRTAB, _DT_SYMTAB, _DT_STRSZ = 5, 6, 10
_DYNAMIC_ENTRY = struct.Struct("<QQ")
_MOST_DYNAMIC_ENTRIES = 64
_LARGEST_TABLE = 2**20


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_bytes: int
    memory_bytes: int
    alignment: int


def segments_of(start: bytes | memoryview) -> list[Segment]:
    if start[: len(MAGIC)] == MAGIC:
        with contextlib.suppress(struct.error):
            _, _, _, _, _, table_at, _, _, _, _, count, *_ = FILE_HEADER.unpack_from(start)
            table = start[table_at : table_at + count * SEGMENT_HEADER.size]
            return [Segment(*fields) for fields in SEGMENT_HEADER.iter_unpack(table)]
    return []


def build_id_of(start: bytes) -> str | None:
    found = (
        build_id_in(start[each.offset : each.offset + each.file_bytes], each.alignment)
        for each in segments_of(start)
        if each.type == _PT_NOTE
    )
    return next(filter(None, found), None)


def exports_of(read: Callable[[int, int], bytes], base: int) -> SymbolTable:
    """Of a shared library that is loaded at `base`."""
    segments = segments_of(read(base, HEADER_BYTES))
    with contextlib.suppress(StopIteration, KeyError, struct.error):
        dynamic = next(each for each in segments if each.type == _PT_DYNAMIC)
        size = min(dynamic.file_bytes, _MOST_DYNAMIC_ENTRIES * _DYNAMIC_ENTRY.size)
        tags = dict(_DYNAMIC_ENTRY.iter_unpack(read(base + dynamic.address, size)))
        # Nothing says how long the table is, but linkers put its names after it.
        table = read(tags[_DT_SYMTAB], min(tags[_DT_STRTAB] - tags[_DT_SYMTAB], _LARGEST_TABLE))
        return SymbolTable(table, read(tags[_DT_STRTAB], min(tags[_DT_STRSZ], _LARGEST_TABLE)))
    return SymbolTable(b"", b"")
