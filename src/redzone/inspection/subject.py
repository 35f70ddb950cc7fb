"""The process that is asked about, found from nothing but its memory."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from redzone.abi.events import Event, Trigger
from redzone.abi.process import RECORD_VERSION, SIGNPOST_MAGIC, Root, Signpost
from redzone.errors import RedzoneError, UsageError
from redzone.target.heap import Heap
from redzone.target.mappings import Mapping
from redzone.target.memory import Memory, read_record
from redzone.target.process import Target

_SMALLEST_PAGE = 4096
_READ_BYTES = 2**16
_MOST_BYTES_SEARCHED = 16 * 2**20
# Far more than any sound answer takes. Scribbled records can lead on almost for ever.
_MOST_READS = 100_000
_MOST_BYTES_READ = 64 * 2**20


class DamagedError(RedzoneError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"redzone's record of {what} is damaged",
            "the program has written over it, or the dump is corrupt",
        )


@dataclass(frozen=True)
class Subject:
    memory: "_ProgramsView"
    target: Target
    root: int
    pid: int
    event: Event | None  # that of the finding which it has stopped for
    taken_at: float | None = None  # for a dump

    def require_sound(self, address: int) -> None:
        if self.target.heap.is_damaged_at(address) or self.memory.is_exhausted:
            raise DamagedError(f"the heap at {address:#x}")


def find_signpost(memory: Memory, mappings: Iterable[Mapping], name: str) -> int:
    """Its address. It is in the runtime's data, which comes last."""
    magic, searched = SIGNPOST_MAGIC.to_bytes(8, sys.byteorder), 0
    for mapping in reversed([each for each in mappings if each.is_runtime]):
        for start in range(mapping.start, mapping.end, _READ_BYTES):
            if (searched := searched + _READ_BYTES) > _MOST_BYTES_SEARCHED:
                break
            data, at = memory.read(start, min(mapping.end - start, _READ_BYTES)), -1
            while (at := data.find(magic, at + 1)) >= 0:
                found = read_record(memory, Signpost, start + at)
                if found and found.own_address == start + at:
                    return start + at
    if searched:
        raise DamagedError("where its records begin")
    raise UsageError(
        f"{name} is not of a checked program", "`redzone run --dump FILE -- CMD` saves one that is"
    )


def subject_at(
    memory: Memory, signpost_at: int, pid: int, taken_at: float | None = None
) -> Subject:
    signpost = read_record(memory, Signpost, signpost_at)
    if signpost is None or signpost.magic != SIGNPOST_MAGIC:
        raise DamagedError("where its records begin")
    if signpost.version > RECORD_VERSION:
        raise UsageError(
            f"a later redzone checked this program: its records have format version "
            f"{signpost.version}, and this one reads up to version {RECORD_VERSION}",
            "upgrade redzone",
        )
    view = _ProgramsView(memory, signpost.root)
    target = Target(view, signpost.root)
    if not target.is_readable:
        raise DamagedError("the process")
    event = read_record(memory, Event, signpost.finding)
    if signpost.finding and not (
        event and event.root == signpost.root and event.trigger in list(Trigger)
    ):
        raise DamagedError("the finding")
    return Subject(view, target, signpost.root, pid, event, taken_at)


class _ProgramsView:
    """Memory as the program has it: guard pages cannot be read, though a core may hold zeros."""

    def __init__(self, memory: Memory, root: int) -> None:
        self._memory = memory
        self._forbids = cache(Heap(memory, read_record(memory, Root, root) or Root()).forbids)
        self._reads = self._bytes = 0

    @property
    def is_exhausted(self) -> bool:
        return self._reads > _MOST_READS or self._bytes > _MOST_BYTES_READ

    def read(self, address: int, size: int) -> bytes:
        self._reads, self._bytes = self._reads + 1, self._bytes + size
        if self.is_exhausted or size <= 0 or not 0 <= address < 2**64 - size:
            return b""
        pages = range(address - address % _SMALLEST_PAGE, address + size, _SMALLEST_PAGE)
        end = next(filter(self._forbids, pages), address + size)
        return self._memory.read(address, end - address) if end > address else b""
