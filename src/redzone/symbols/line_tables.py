"""Lines of functions that have no description of their own in the module, which symbolic passes
over: those built with -gsplit-dwarf, and those that gcc merged with an identical one."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

from elftools.elf.elffile import ELFFile

from redzone.symbols.elf import ElfFile
from redzone.symbols.file_table import file_path, file_paths
from redzone.symbols.location import Location


class LineTables:
    def __init__(self, file: ElfFile) -> None:
        self._file = file

    @cached_property
    def _dwarf(self) -> Any:
        elf = ELFFile(io.BytesIO(self._file.data))
        return elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)

    def locations(self, address: int, units: Iterable[int]) -> list[Location]:
        """The line of `address`, if one of these units has it."""
        try:
            for offset in units:
                unit = self._dwarf.get_CU_at(offset)
                program = self._dwarf.line_program_for_CU(unit)
                for row, following in pairwise(_rows(program)):
                    if row.address <= address < following.address and not row.end_sequence:
                        path = file_path(unit, row.file)
                        return [Location(None, path, row.line or None)]
        except Exception:  # pyelftools meets damage with assertions and errors of every type.
            return []
        return []

    def files(self, units: Iterable[int]) -> set[str]:
        paths: set[str] = set()
        with contextlib.suppress(Exception):
            for offset in units:
                paths.update(map(os.path.normpath, file_paths(self._dwarf.get_CU_at(offset))))
        return paths


def _rows(program: Any) -> Iterator[Any]:
    return (entry.state for entry in program.get_entries() if entry.state)
