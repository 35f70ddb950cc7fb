"""The few parts of a 64-bit little-endian ELF file that symbol look-up needs.

pyelftools reads them too, but importing it and walking one symbol table would take most of the
time that a whole report may.
"""

import contextlib
import mmap
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MAGIC = b"\x7fELF\x02\x01"
FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
SEGMENT_HEADER = struct.Struct("<IIQQQQQQ")
RELOCATION = struct.Struct("<QIIq")
_COMPRESSION_HEADER = struct.Struct("<IIQQ")
NOTE_HEADER = struct.Struct("<III")
_GNU_COMPRESSION_HEADER_SIZE = 12

_ET_DYN = 3
_SHT_PROGBITS, _SHT_STRTAB, _SHT_NOTE, _SHT_NOBITS = 1, 3, 7, 8
_SHF_COMPRESSED = 0x800
_ELFCOMPRESS_ZLIB = 1
_NT_GNU_BUILD_ID = 3

# What reading an absent, truncated or damaged file raises.
UNREADABLE = (OSError, ValueError, IndexError, OverflowError, struct.error, zlib.error)


class _SectionHeader(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int = 0
    info: int = 0
    alignment: int = 1
    entry_size: int = 0


@dataclass(frozen=True)
class Section:
    data: bytes | memoryview
    compressed: bool = False  # still, with zstd: symbolic can read that, and Python cannot


class ElfFile:
    def __init__(self, path: Path) -> None:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise FileNotFoundError(path)
        self.path = path
        with path.open("rb") as file:
            self.data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        ident, _, machine, _, _, _, table, *_, count, names_index = FILE_HEADER.unpack_from(
            self.data
        )
        if not ident.startswith(MAGIC):
            raise ValueError(f"{path} is not a 64-bit little-endian ELF file")
        self.machine: int = machine
        table_data = self.data[table : table + count * SECTION_HEADER.size]
        headers = [_SectionHeader(*fields) for fields in SECTION_HEADER.iter_unpack(table_data)]
        names = bytes(self._stored(headers[names_index]))
        self._headers = {
            string_at(names, header.name): header
            for header in headers
            if header.type != _SHT_NOBITS
        }

    def _stored(self, header: _SectionHeader) -> memoryview:
        return self.data[header.offset : header.offset + header.size]

    def has_debug_info(self) -> bool:
        return ".debug_info" in self._headers or ".zdebug_info" in self._headers

    def has_code(self) -> bool:
        return ".text" in self._headers

    def section(self, name: str) -> Section:
        """The section, inflated where possible. An absent one is empty."""
        if gnu_style := self._headers.get(f".z{name[1:]}"):
            return Section(zlib.decompress(self._stored(gnu_style)[_GNU_COMPRESSION_HEADER_SIZE:]))
        header = self._headers.get(name)
        if header is None:
            return Section(b"")
        stored = self._stored(header)
        if not header.flags & _SHF_COMPRESSED:
            return Section(stored)
        if _COMPRESSION_HEADER.unpack_from(stored)[0] == _ELFCOMPRESS_ZLIB:
            return Section(zlib.decompress(stored[_COMPRESSION_HEADER.size :]))
        return Section(stored, compressed=True)

    def loaded_at(self, address: int, size: int) -> bytes:
        """Up to the end of the section that the loader puts there."""
        for header in self._headers.values():
            if header.address and 0 <= (offset := address - header.address) < header.size:
                return bytes(self._stored(header)[offset : offset + size])
        return b""

    def build_id(self) -> str | None:
        for header in self._headers.values():
            is_note = header.type == _SHT_NOTE
            if is_note and (found := build_id_in(self._stored(header), header.alignment)):
                return found
        is_supplement, _, checksum = self._standard_link()
        return checksum if is_supplement else None

    def debug_link(self) -> tuple[str, int] | None:
        """The name and checksum of the separate debug file."""
        link = bytes(self.section(".gnu_debuglink").data)
        return (string_at(link, 0), int.from_bytes(link[-4:], "little")) if link else None

    def supplement_link(self) -> tuple[str, str] | None:
        """The name and build id of the file that holds a part of this one's debug information."""
        if link := bytes(self.section(".gnu_debugaltlink").data):
            name, _, build_id = link.partition(b"\0")
            return os.fsdecode(name), build_id.hex()
        _, path, checksum = self._standard_link()
        return (path, checksum) if path else None

    def _standard_link(self) -> tuple[bool, str, str]:
        """DWARF 5 has a checksum for a build id, in the supplement and in the files that use it."""
        link = bytes(self.section(".debug_sup").data)
        name, _, checksum = link[3:].partition(b"\0")
        return link[2:3] == b"\1", os.fsdecode(name), checksum[1:].hex()


def open_build(path: Path, build_id: str | None) -> ElfFile | None:
    """The file, if it is that build. Without an id, any will do."""
    with contextlib.suppress(*UNREADABLE):
        file = ElfFile(path)
        return file if not build_id or file.build_id() == build_id else None
    return None


def notes_in(
    data: bytes | memoryview, alignment: int
) -> Iterator[tuple[int, memoryview, memoryview]]:
    """Each one's kind, owner and content."""
    notes, position, alignment = memoryview(data), 0, max(alignment, 4)
    while position + NOTE_HEADER.size <= len(notes):
        owner_size, size, kind = NOTE_HEADER.unpack_from(notes, position)
        owner = position + NOTE_HEADER.size
        start = round_up(owner + owner_size, alignment)
        yield kind, notes[owner : owner + owner_size], notes[start : start + size]
        position = round_up(start + size, alignment)


def build_id_in(notes: bytes | memoryview, alignment: int) -> str | None:
    for kind, owner, content in notes_in(notes, alignment):
        if (kind, bytes(owner)) == (_NT_GNU_BUILD_ID, b"GNU\0"):
            return content.hex()
    return None


def string_at(table: bytes, offset: int) -> str:
    return os.fsdecode(table[offset : table.find(b"\0", offset)])


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


def build_image(
    machine: int, sections: Mapping[str, Section]
) -> tuple[list[bytes | memoryview], dict[str, int]]:
    """The parts of an ELF file that holds just these sections, and where each section starts."""
    names = "".join(f"\0{name}" for name in [*sections, ".shstrtab"]).encode() + b"\0"
    parts: list[bytes | memoryview] = []
    size = FILE_HEADER.size
    headers = [bytes(SECTION_HEADER.size)]
    starts = {}
    for name, section in {**sections, ".shstrtab": Section(names)}.items():
        starts[name] = size
        header = _SectionHeader(
            name=names.index(f"\0{name}\0".encode()) + 1,
            type=_SHT_STRTAB if section.data is names else _SHT_PROGBITS,
            flags=_SHF_COMPRESSED if section.compressed else 0,
            address=0,
            offset=size,
            size=len(section.data),
        )
        headers.append(SECTION_HEADER.pack(*header))
        parts += (section.data, bytes(-len(section.data) % 8))
        size += round_up(len(section.data), 8)
    identity = (MAGIC + b"\x01", _ET_DYN, machine, 1)
    tables = (0, 0, size, 0, FILE_HEADER.size, 0, 0, SECTION_HEADER.size)
    start = FILE_HEADER.pack(*identity, *tables, len(headers), len(headers) - 1)
    return [start, *parts, *headers], starts
