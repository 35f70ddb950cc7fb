"""Functions, inlining and lines from DWARF, decoded by symbolic one compilation unit at a time.

symbolic converts all of a file before it answers anything, which takes seconds on a large one.
So it is handed a copy of the debug sections in which the other units look empty.
"""

import mmap
import os
import re
import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from symbolic.debuginfo import Archive
from symbolic.exceptions import SymbolicError
from symbolic.symcache import SymCache

from redzone import system_calls
from redzone.symbols.elf import ElfFile, Section, build_image
from redzone.symbols.location import Location
from redzone.symbols.units import BLANK_ABBREVIATIONS, UnitIndex

if TYPE_CHECKING:
    from redzone.symbols.details import Details

_INFO = ".debug_info"
_ABBREVIATIONS = ".debug_abbrev"
_DECODED_SECTIONS = (
    _INFO,
    _ABBREVIATIONS,
    ".debug_addr",
    ".debug_line",
    ".debug_line_str",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
)
_NO_NAME = ("", "?", "<unknown>", "<unnamed>")


class _Patch(NamedTuple):
    unit: int
    place: slice  # in the image
    original: bytes
    blank: bytes


class Dwarf:
    def __init__(self, file: ElfFile, supplement: ElfFile | None = None) -> None:
        self._file, self._supplement = file, supplement
        self._converted: dict[frozenset[int] | None, Any] = {}
        self._index = None
        self._patches = []
        sections = {name: file.section(name) for name in _DECODED_SECTIONS}
        indexed = (sections[_INFO], file.section(".debug_aranges"), sections[".debug_addr"])
        abbreviations = sections[_ABBREVIATIONS]
        if not any(section.compressed for section in (*indexed, abbreviations)):
            self._index = UnitIndex(*(section.data for section in indexed))
            sections[_ABBREVIATIONS] = Section(b"".join([abbreviations.data, BLANK_ABBREVIATIONS]))
        parts, starts = build_image(file.machine, sections)
        # symbolic maps a file by its path, so a change to this one costs no copy.
        self._descriptor = system_calls.memfd_create("debug sections")
        weakref.finalize(self, os.close, self._descriptor)
        with open(self._descriptor, "wb", closefd=False) as image:
            image.writelines(parts)
        self._image = mmap.mmap(self._descriptor, 0)
        blanks = self._index.blank_headers(len(abbreviations.data)) if self._index else ()
        for unit, offset, blank in blanks:
            place = slice(starts[_INFO] + offset, starts[_INFO] + offset + len(blank))
            self._patches.append(_Patch(unit, place, self._image[place], blank))

    def locations(self, address: int, function_start: int | None) -> list[Location]:
        """Innermost first; empty where DWARF says nothing about `address`."""
        if self._index is None:
            return self._look_up(address, None) or []
        units = self._index.candidates(address, function_start)
        found = self._look_up(address, units) if units else []
        if found and self._supplement:
            return self._completed(found, address, units)
        if found is None or any(location.symbol is None for location in found):
            # Link-time optimisation leaves a function's name in another unit than its code.
            found = self._look_up(address, units | self._index.unlisted) or found
        if found or function_start is None:
            return found or []
        if not units and self._is_split:
            units = self._index.unlisted_before_v5()
        return self.details.locations(address, units) if units else []

    def _completed(
        self, found: list[Location], address: int, units: frozenset[int]
    ) -> list[Location]:
        """With the names and the folder that are in the supplement."""
        if any(each.symbol is None for each in found):
            names = self.details.function_names(address, units)
            if len(names) == len(found):
                found = [
                    each._replace(symbol=name) for each, name in zip(found, names, strict=True)
                ]
        if any(each.file and not each.file.startswith("/") for each in found):
            for folder in sorted(self.details.folders_in_supplement(units))[:1]:
                found = [
                    each._replace(file=each.file and os.path.join(folder, each.file))  # noqa: PTH118
                    for each in found
                ]
        return found

    @cached_property
    def _is_split(self) -> bool:
        return bool(self._file.section(".debug_addr").data) and self._image.find(b".dwo\0") >= 0

    @cached_property
    def details(self) -> "Details":
        from redzone.symbols.details import Details  # pyelftools is slow to import.

        return Details(self._file, self._supplement)

    def _look_up(self, address: int, units: frozenset[int] | None) -> list[Location] | None:
        """Look in these units, or in all. None if they cannot be decoded."""
        if units not in self._converted:
            self._converted[units] = self._convert(units)
        if self._converted[units] is None:
            return None
        return [
            Location(
                None if found.symbol in _NO_NAME else found.symbol,
                self._true_path(found.full_path, units),
                found.line or None,
            )
            for found in self._converted[units].lookup(address)
        ]

    def _true_path(self, path: str | None, units: frozenset[int] | None) -> str | None:
        """symbolic repeats a unit's folder if that is relative, as after -ffile-prefix-map."""
        plain = os.path.normpath(path or ".")
        repeated = re.match(r"([^/].*/)\1", plain)
        if not repeated or not units:
            return path
        files, shorter = self.details.files(units), plain.removeprefix(repeated[1])
        return shorter if shorter in files and plain not in files else path

    def _convert(self, units: frozenset[int] | None) -> SymCache | None:
        for patch in self._patches:
            wanted = units is None or patch.unit in units
            self._image[patch.place] = patch.original if wanted else patch.blank
        try:
            archive = Archive.open(f"/proc/self/fd/{self._descriptor}")
            return next(archive.iter_objects()).make_symcache()
        except SymbolicError:
            return None
