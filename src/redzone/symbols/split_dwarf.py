"""Lines of code built with -gsplit-dwarf. Its line tables stay in the module, but symbolic
passes over lines whose functions are described elsewhere."""

import io
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from redzone.symbols.elf import ElfFile
from redzone.symbols.location import Location

_SPLIT_MARKS = frozenset({"DW_AT_dwo_name", "DW_AT_GNU_dwo_name"})


class SplitUnits:
    def __init__(self, file: ElfFile) -> None:
        self._dwarf: Any = ELFFile(io.BytesIO(file.data)).get_dwarf_info(
            relocate_dwarf_sections=False, follow_links=False
        )
        self._units = [
            unit
            for unit in self._dwarf.iter_CUs()
            if not _SPLIT_MARKS.isdisjoint(unit.get_top_DIE().attributes)
        ]

    def locations(self, address: int, likely_units: frozenset[int]) -> list[Location]:
        likely = [unit for unit in self._units if unit.cu_offset in likely_units]
        for unit in likely or self._units:
            program = self._dwarf.line_program_for_CU(unit)
            for row, following in pairwise(_rows(program)):
                if row.address <= address < following.address and not row.end_sequence:
                    return [Location(None, _file_path(unit, program, row.file), row.line or None)]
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
