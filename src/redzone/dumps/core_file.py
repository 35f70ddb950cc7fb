"""Reads memory from a core, be it ours or the kernel's. Nothing in the file is trusted."""

import bisect
import operator
import os
import stat
import struct
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from redzone.dumps import elf_core
from redzone.dumps.elf_core import Note
from redzone.dumps.registers import ELF_MACHINE
from redzone.errors import UsageError
from redzone.symbols import loaded
from redzone.symbols.builds import Builds
from redzone.symbols.elf import FILE_HEADER, SECTION_HEADER, SEGMENT_HEADER, notes_in
from redzone.target.mappings import Mapping, mapping_at

_MOST_SEGMENTS = 2**21
_MOST_NOTES = 2**19
_MOST_NOTE_BYTES = 2**30


class _Segment(NamedTuple):
    start: int
    file_bytes: int
    memory_bytes: int
    offset: int


class _SegmentTable:
    """There may be one for each heap block, so only those that are looked up get decoded."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        words, step = memoryview(data).cast("Q"), SEGMENT_HEADER.size // 8
        self._starts = words[2::step]  # in order, after the notes at address 0
        self.file_end: int = max(map(operator.add, words[1::step], words[4::step]), default=0)

    def get(self, index: int, kind: int) -> _Segment | None:
        if not 0 <= index < len(self._starts):
            return None
        header = SEGMENT_HEADER.unpack_from(self._data, index * SEGMENT_HEADER.size)
        found, _, offset, start, _, file_bytes, memory_bytes, _ = header
        return _Segment(start, file_bytes, memory_bytes, offset) if found == kind else None

    def around(self, address: int) -> tuple[_Segment, _Segment | None]:
        """The last to start at or before it, or an empty one; and the next."""
        index = bisect.bisect_right(self._starts, address)
        before = self.get(index - 1, elf_core.LOAD) or _Segment(address, 0, 0, 0)
        return before, self.get(index, elf_core.LOAD)


class CoreFile:
    """Use as a context manager. Raises UsageError for what is not a whole core."""

    def __init__(self, path: Path, builds: Builds) -> None:
        self._path, self._builds = path, builds
        self.mappings: list[Mapping] = []  # only those of files
        self.pid = self.signal = 0
        self._file_of = cache(self._find_file)
        try:
            self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        try:
            self._load()
        except BaseException:
            os.close(self._descriptor)
            raise

    def __enter__(self) -> "CoreFile":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def _load(self) -> None:
        status = os.fstat(self._descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{self._path} is not a dump: it is not a regular file")
        self._size, self.written_at = status.st_size, status.st_mtime
        try:
            self._segments = _SegmentTable(self._segment_table())
            self._require_size(self._segments.file_end)
            notes = self._segments.get(0, elf_core.NOTES)
            if notes is None or notes.file_bytes > _MOST_NOTE_BYTES:
                raise ValueError
            self._read_notes(self._stored(notes.offset, notes.file_bytes))
        except (ValueError, struct.error):
            raise UsageError(f"{self._path} is damaged: its headers make no sense") from None
        except OSError as error:
            raise UsageError(f"cannot read {self._path}: {error.strerror}") from None

    def _require_size(self, least: int) -> None:
        if self._size < least:
            raise UsageError(
                f"{self._path} is truncated: it has {self._size:,} of at least {least:,} bytes",
                "a full disk, `ulimit -c` or an unfinished copy can cut a dump short",
            )

    def _stored(self, offset: int, size: int) -> bytes:
        self._require_size(offset + size)
        return os.pread(self._descriptor, size, offset)

    def _segment_table(self) -> bytes:
        if os.pread(self._descriptor, 4, 0) != elf_core.IDENTITY[:4]:
            hint = "if it is compressed, unpack it first" if self._size else None
            cause = "not an ELF file" if self._size else "empty"
            raise UsageError(f"{self._path} is not a dump: it is {cause}", hint)
        header = FILE_HEADER.unpack(self._stored(0, FILE_HEADER.size))
        identity, kind, machine, _, _, table_at, section_at, _, _, _, count, *_ = header
        if not identity.startswith(elf_core.IDENTITY) or machine != ELF_MACHINE:
            raise UsageError(f"{self._path} is for another kind of processor")
        if kind != elf_core.CORE:
            raise UsageError(
                f"{self._path} is not a dump: it is a program or a library",
                "`redzone run --dump FILE -- CMD` saves one",
            )
        if count == elf_core.MANY_SEGMENTS:
            section = self._stored(section_at, SECTION_HEADER.size)
            count = SECTION_HEADER.unpack(section)[7]
        if count > _MOST_SEGMENTS:
            raise ValueError
        return self._stored(table_at, count * SEGMENT_HEADER.size)

    def _read_notes(self, data: bytes) -> None:
        notes = list(islice(notes_in(data, 4), _MOST_NOTES))
        first = {kind: content for kind, _, content in reversed(notes)}
        if not {Note.PROCESS, Note.THREAD, Note.FILES} <= first.keys():
            raise ValueError
        self.pid = elf_core.PROCESS_INFO.unpack_from(first[Note.PROCESS])[0]
        self.signal = elf_core.SIGNAL_AND_THREAD.unpack_from(first[Note.THREAD])[1]
        count, page_bytes = struct.unpack_from("<QQ", first[Note.FILES])
        table, paths_at = first[Note.FILES][16:], count * elf_core.FILE_RANGE.size
        ranges = elf_core.FILE_RANGE.iter_unpack(table[:paths_at])
        paths = bytes(table[paths_at:]).split(b"\0")[:-1]
        self.mappings = sorted(
            Mapping(start, end, os.fsdecode(path), pages * page_bytes)
            for (start, end, pages), path in zip(ranges, paths, strict=True)
        )

    def read(self, address: int, size: int) -> bytes:
        data = b""
        while len(data) < size and (part := self._read_some(address + len(data), size - len(data))):
            data += part
        return data

    def _read_some(self, address: int, size: int) -> bytes:
        if saved := self._saved(address, size):
            return saved
        segment, following = self._segments.around(address)
        if following:
            size = min(size, following.start - address)
        if mapping := mapping_at(self.mappings, address):
            return self._from_file(mapping, address, min(size, mapping.end - address))
        return bytes(max(min(size, segment.start + segment.memory_bytes - address), 0))

    def _saved(self, address: int, size: int) -> bytes:
        segment, _ = self._segments.around(address)
        size = min(size, segment.start + segment.file_bytes - address)
        at = segment.offset + address - segment.start
        return os.pread(self._descriptor, size, at) if size > 0 else b""

    def _from_file(self, mapping: Mapping, address: int, size: int) -> bytes:
        """Cores leave out the code and constants of modules."""
        offset = mapping.offset + address - mapping.start
        return bytes(self._file_of(mapping.path)[offset : offset + size])

    def _find_file(self, path: str) -> bytes | memoryview:
        starts = (each.start for each in self.mappings if each.path == path and not each.offset)
        saved = self._saved(next(starts, -1), loaded.HEADER_BYTES)
        segments = loaded.segments_of(saved)
        build_id = loaded.build_id_of(saved)
        file = self._builds.binary(path, build_id) if segments else None
        if file is None:
            return b""
        # Stripping keeps the build id and the segments, but changes the header.
        is_same = (
            loaded.segments_of(file.data) == segments
            if build_id
            else file.data[: len(saved)] == saved
        )
        return file.data if is_same else b""
