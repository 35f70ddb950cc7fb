"""Chooses which memory goes into a dump, so that its size follows the memory in use."""

import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from redzone.abi.session import WINDOW_BYTES
from redzone.abi.shadow import SHADOW_GRANULE
from redzone.dumps.proc_files import ReadAt
from redzone.symbols.elf import round_up
from redzone.target.mappings import Mapping
from redzone.target.process import Target

_PAGE = mmap.PAGESIZE
# gdb slows with the number of segments, so beyond this the narrowest gaps are saved as zeros.
# Holes would be smaller, but a file with so many of them can take minutes to delete.
_MOST_GAPS = 2**18
_LARGEST_TAKEN_WHOLE = 256 * 2**20
_ELF_MAGIC = b"\x7fELF"

# For the top byte of an entry in pagemap.
_PRESENT, _SWAPPED, _OF_FILE, _GUARD = 0x80, 0x40, 0x20, 0x04
_IS_USED = bytes(bool(top & (_PRESENT | _SWAPPED) and not top & _GUARD) for top in range(256))
_IS_WRITTEN = bytes(used and not top & _OF_FILE for top, used in enumerate(_IS_USED))


class Segment(NamedTuple):
    start: int
    file_bytes: int
    memory_bytes: int  # the rest has never been used, and holds zeros
    permissions: str


def choose_segments(
    target: Target, mappings: list[Mapping], pagemap: ReadAt | None
) -> list[Segment]:
    chooser = _Chooser(target, mappings, pagemap)
    chosen = [(each, list(chooser.runs(each))) for each in mappings if chooser.is_wanted(each)]
    gaps = [after.start - run.stop for _, runs in chosen for run, after in pairwise(runs)]
    widest_saved = sorted(gaps)[-_MOST_GAPS] if len(gaps) > _MOST_GAPS else 0
    segments: list[Segment] = []
    for mapping, parts in chosen:
        runs = _joined(parts, widest_saved)
        ends = [run.stop for run in runs]
        # What is left out comes from the file, or is a guard page, or else holds zeros.
        if not mapping.is_file and not target.heap.has_guards_around(mapping.start):
            if not runs or runs[0].start > mapping.start:
                runs.insert(0, range(mapping.start, mapping.start))
            ends = [*(run.start for run in runs[1:]), mapping.end]
        segments += (
            Segment(run.start, len(run), end - run.start, mapping.permissions)
            for run, end in zip(runs, ends, strict=True)
        )
    return segments


def _joined(runs: list[range], widest_gap: int) -> list[range]:
    joined: list[range] = []
    for run in runs:
        if joined and run.start - joined[-1].stop <= widest_gap:
            joined[-1] = range(joined[-1].start, run.stop)
        else:
            joined.append(run)
    return joined


class _Chooser:
    def __init__(self, target: Target, mappings: list[Mapping], pagemap: ReadAt | None) -> None:
        self._target, self._mappings, self._pagemap = target, mappings, pagemap

    def _is_shadow(self, mapping: Mapping) -> bool:
        return mapping.start <= self._target.shadow_offset < mapping.end

    def is_wanted(self, mapping: Mapping) -> bool:
        # As in a kernel core: not devices, nor what the program keeps out with MADV_DONTDUMP.
        is_kept_out = not {b"dd", b"io", b"pf"}.isdisjoint(mapping.detail(b"VmFlags"))
        return mapping.permissions[0] == "r" and (not is_kept_out or self._is_shadow(mapping))

    def runs(self, mapping: Mapping) -> Iterable[range]:
        whole = range(mapping.start, mapping.end)
        has_no_file = mapping.path.endswith(" (deleted)")  # shared memory says so too
        if self._is_shadow(mapping):
            return (run for each in self._shadows() for run in self._pages(each, _IS_WRITTEN))
        if mapping.is_runtime or mapping.path == "[vdso]":
            return [whole]
        if has_no_file:
            return [whole] if len(whole) <= _LARGEST_TAKEN_WHOLE else self._pages(whole, _IS_USED)
        is_written = any(mapping.detail(name)[:1] != [b"0"] for name in (b"Anonymous", b"Swap"))
        # Inserted checks have written to code, which a debugger should take from its file.
        is_code = mapping.is_file and mapping.permissions.startswith("r-x")
        runs = list(self._pages(whole, _IS_WRITTEN)) if is_written and not is_code else []
        lacks_header = not runs or runs[0].start > mapping.start
        if mapping.is_file and not mapping.offset and lacks_header and self._is_elf(mapping):
            runs.insert(0, range(mapping.start, mapping.start + _PAGE))  # It has the build id.
        return runs

    def _is_elf(self, mapping: Mapping) -> bool:
        return self._target.memory.read(mapping.start, len(_ELF_MAGIC)) == _ELF_MAGIC

    def _shadows(self) -> list[range]:
        """The shadow of each mapping, as the whole is too large to search."""
        offset, shadows = self._target.shadow_offset, list[range]()
        for mapping in self._mappings:
            if mapping.permissions[0] == "r" and not self._is_shadow(mapping):
                start = (offset + mapping.start // SHADOW_GRANULE) // _PAGE * _PAGE
                end = round_up(offset + mapping.end // SHADOW_GRANULE, _PAGE)
                shadows.append(range(max(start, shadows[-1].stop if shadows else 0), end))
        return shadows

    def _pages(self, addresses: range, is_chosen: bytes) -> Iterator[range]:
        step = WINDOW_BYTES // 8 * _PAGE
        for start in addresses[::step]:
            count = min(addresses.stop - start, step) // _PAGE
            if self._pagemap is None:  # Pages that turn out to hold only zeros take no room.
                yield range(start, start + count * _PAGE)
                continue
            tops = self._pagemap(start // _PAGE * 8, count * 8)[7::8]
            for found in re.finditer(b"\1+", tops.translate(is_chosen)):
                yield range(start + found.start() * _PAGE, start + found.end() * _PAGE)
