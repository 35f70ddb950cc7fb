"""What symbolic passes over or gets wrong in a unit, read with pyelftools."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

from redzone.symbols.declarations import declared_in
from redzone.symbols.elf import ElfFile
from redzone.symbols.entries import file_path, file_paths, folder_of, read_dwarf
from redzone.symbols.inlining import UnitFunctions
from redzone.symbols.location import Location


class Details:
    """Units are named by their offsets. Damage gives an empty answer."""

    def __init__(self, file: ElfFile, supplement: ElfFile | None) -> None:
        self._file, self._supplement = file, supplement
        self._functions: dict[int, UnitFunctions] = {}

    @cached_property
    def _dwarf(self) -> Any:
        return read_dwarf(self._file, self._supplement)

    def locations(self, address: int, units: Iterable[int]) -> list[Location]:
        """The line in a function that has no description of its own in the module: one built with
        -gsplit-dwarf, or one that gcc merged with an identical one."""
        with contextlib.suppress(Exception):
            for offset in units:
                unit = self._dwarf.get_CU_at(offset)
                program = self._dwarf.line_program_for_CU(unit)
                for row, following in pairwise(_rows(program)):
                    if row.address <= address < following.address and not row.end_sequence:
                        path = file_path(unit, row.file)
                        return [Location(None, path, row.line or None)]
        return []

    def function_names(self, address: int, units: Iterable[int]) -> list[str | None]:
        with contextlib.suppress(Exception):
            for offset in units:
                if offset not in self._functions:
                    self._functions[offset] = UnitFunctions(self._dwarf.get_CU_at(offset))
                if names := self._functions[offset].names_at(address):
                    return names
        return []

    def declaration(self, source_file: str, address: int) -> tuple[str, int] | None:
        with contextlib.suppress(Exception):
            return declared_in(self._dwarf, source_file, address)
        return None

    def files(self, units: Iterable[int]) -> set[str]:
        paths: set[str] = set()
        with contextlib.suppress(Exception):
            for offset in units:
                paths.update(map(os.path.normpath, file_paths(self._dwarf.get_CU_at(offset))))
        return paths

    def folders_in_supplement(self, units: Iterable[int]) -> set[str]:
        """Where the units were compiled, if only the supplement says so."""
        with contextlib.suppress(Exception):
            return {
                folder_of(unit)
                for unit in map(self._dwarf.get_CU_at, units)
                if unit.get_top_DIE().attributes["DW_AT_comp_dir"].form.endswith(("_alt", "_sup"))
            }
        return set()


def _rows(program: Any) -> Iterator[Any]:
    return (entry.state for entry in program.get_entries() if entry.state)
