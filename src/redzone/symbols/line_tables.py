"""Lines of functions that have no description of their own in the module, which symbolic passes
over: those built with -gsplit-dwarf, and those that gcc merged with an identical one."""

import io
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from redzone.symbols.elf import ElfFile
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
                        path = _file_path(unit, program, row.file)
                        return [Location(None, path, row.line or None)]
        except Exception:  # pyelftools meets damage with assertions and errors of every type.
            return []
        return []


def _rows(program: Any) -> Iterator[Any]:
    return (entry.state for entry in program.get_entries() if entry.state)


def _file_path(unit: Any, program: Any, number: int) -> str:
    build_directory = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
    files, directories = list(program["file_entry"]), list(program["include_directory"])
    if program["version"] < 5:  # Entry 0 was implicit.
        files.insert(0, None)
        directories.insert(0, b"")
    file = files[number]
    parts = (
        build_directory.value if build_directory else b"",
        directories[file.dir_index],
        file.name,
    )
    return str(Path(*map(os.fsdecode, parts)))
