"""Writes the core of a process that waits for the reporter, from what the process serves."""

import mmap
import os
import re
import signal
import struct
from collections.abc import Iterator
from functools import cache
from itertools import accumulate

from redzone.abi.events import Event, Trigger
from redzone.abi.session import WINDOW_BYTES, WINDOW_RANGES
from redzone.dumps import elf_core, registers
from redzone.dumps.elf_core import Note, note
from redzone.dumps.proc_files import ProcFiles
from redzone.dumps.segments import Segment, choose_segments
from redzone.errors import RedzoneError
from redzone.symbols.elf import FILE_HEADER, SECTION_HEADER, SEGMENT_HEADER, round_up
from redzone.target.mailbox import ReporterMailbox
from redzone.target.mappings import Mapping, parse_mappings
from redzone.target.process import Target

_PAGE = mmap.PAGESIZE
_SESSION_FILE = re.compile(r"/proc-\d+-fd-\d+( \(deleted\))?$")
_ZEROS = bytes(WINDOW_BYTES)


def write_core(descriptor: int, event: Event, mailbox: ReporterMailbox) -> None:
    target = Target(mailbox, event.root)
    files = ProcFiles(event, mailbox, target.runtime.start)
    threads = _thread_notes(event, mailbox, files)
    mappings = parse_mappings(files.content("smaps"))
    if not mappings and not mailbox.client_is_gone:
        raise RedzoneError("its mappings cannot be read from /proc")
    notes = b"".join([_process_notes(event, target, files), *threads, _files_note(mappings)])
    with files.opened("pagemap") as pagemap:
        segments = choose_segments(target, mappings, pagemap)
    headers, offsets = _headers(segments, notes)
    _write_at(descriptor, headers, 0)
    _copy_memory(descriptor, mailbox, segments, offsets[0])
    if mailbox.client_is_gone:
        raise RedzoneError("the process was killed or stopped meanwhile")
    os.ftruncate(descriptor, offsets[-1])


def _thread_notes(event: Event, mailbox: ReporterMailbox, files: ProcFiles) -> list[bytes]:
    """gdb selects the first, which is the one with the finding."""
    number = event.signal or signal.SIGABRT
    notes = {
        each.tid: registers.held_thread_notes(mailbox, each, number)
        for each in mailbox.hold_threads()
    }
    if event.trigger == Trigger.FAULT and notes:
        info = struct.pack("<iii4xQ104x", event.signal, 0, event.signal_code, event.address)
        notes[next(iter(notes))] += note(Note.SIGNAL, info)
    # libc's own threads block every signal, so they cannot be asked.
    for tid, sp, pc in files.waiting_threads():
        notes.setdefault(tid, registers.waiting_thread_notes(tid, sp, pc))
    return list(notes.values())


def _process_notes(event: Event, target: Target, files: ProcFiles) -> bytes:
    words = [os.fsencode(word) for word in target.command()] or [b""]
    name, arguments = words[0].rpartition(b"/")[2][:15], b" ".join(words)[:79]
    process = note(Note.PROCESS, elf_core.PROCESS_INFO.pack(event.pid, name, arguments))
    return process + note(Note.AUXILIARY_VECTOR, files.content("auxv") or target.auxiliary_vector())


def _files_note(mappings: list[Mapping]) -> bytes:
    # gdb warns of each file that it cannot open, and the session file ends with the run.
    files = [each for each in mappings if each.is_file and not _SESSION_FILE.search(each.path)]
    ranges = (
        elf_core.FILE_RANGE.pack(each.start, each.end, each.offset // _PAGE) for each in files
    )
    paths = (os.fsencode(each.path) + b"\0" for each in files)
    return note(Note.FILES, b"".join([struct.pack("<QQ", len(files), _PAGE), *ranges, *paths]))


@cache
def _flags(permissions: str) -> int:
    return sum({"r": 4, "w": 2, "x": 1}.get(letter, 0) for letter in permissions)


def _headers(segments: list[Segment], notes: bytes) -> tuple[bytes, list[int]]:
    """All that precedes the memory; and where each segment begins, then where the file ends."""
    count, table_at = len(segments) + 1, FILE_HEADER.size
    section_at = table_at + count * SEGMENT_HEADER.size
    are_many = count >= elf_core.MANY_SEGMENTS
    section = SECTION_HEADER.pack(0, 0, 0, 0, 0, 1, 0, count, 0, 0) if are_many else b""
    notes_at = section_at + len(section)
    sizes = (each.file_bytes for each in segments)
    offsets = list(accumulate(sizes, initial=round_up(notes_at + len(notes), _PAGE)))
    header = FILE_HEADER.pack(
        *(elf_core.IDENTITY, elf_core.CORE, registers.ELF_MACHINE, 1, 0),
        *(table_at, section_at if are_many else 0, 0, FILE_HEADER.size),
        *(SEGMENT_HEADER.size, min(count, elf_core.MANY_SEGMENTS)),
        *(len(section), are_many, 0),
    )
    table = [SEGMENT_HEADER.pack(elf_core.NOTES, 0, notes_at, 0, 0, len(notes), 0, 4)]
    for (start, file_bytes, memory_bytes, permissions), offset in zip(
        segments, offsets, strict=False
    ):
        flags, extent = _flags(permissions), (start, 0, file_bytes, memory_bytes)
        table.append(SEGMENT_HEADER.pack(elf_core.LOAD, flags, offset, *extent, _PAGE))
    return b"".join([header, *table, section, notes]), offsets


def _batches(segments: list[Segment]) -> Iterator[list[tuple[int, int]]]:
    """Addresses and sizes, as many at a time as fit the mailbox."""
    batch: list[tuple[int, int]] = []
    room = WINDOW_BYTES
    for address, left, _, _ in segments:
        while left:
            size = min(left, room)
            batch.append((address, size))
            address, left, room = address + size, left - size, room - size
            if not room or len(batch) == WINDOW_RANGES:
                yield batch
                batch, room = [], WINDOW_BYTES
    yield batch


def _copy_memory(
    descriptor: int, mailbox: ReporterMailbox, segments: list[Segment], offset: int
) -> None:
    for batch in _batches(segments):
        data = mailbox.read_ranges(batch)
        if mailbox.client_is_gone:
            return
        if data != _ZEROS:
            _write_at(descriptor, data, offset)
        offset += len(data)


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
