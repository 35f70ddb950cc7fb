"""Turns an address in a module into frames, from the best information that the module has."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.model import Frame
from redzone.symbols.debug_files import SYSTEM_DEBUG_DIRECTORY, find_debug_file
from redzone.symbols.elf import UNREADABLE, ElfFile
from redzone.symbols.location import Location
from redzone.symbols.names import is_mangled, source_name
from redzone.symbols.symbol_table import SymbolTable

if TYPE_CHECKING:
    from redzone.symbols.dwarf import Dwarf


class _Module:
    def __init__(self, file: ElfFile, debug_directory: Path) -> None:
        separate = None if file.has_debug_info() else find_debug_file(file, debug_directory)
        self._debug_file = separate or file
        self._symbols = SymbolTable(self._debug_file, file)

    @cached_property
    def _dwarf(self) -> "Dwarf | None":
        if not self._debug_file.has_debug_info():
            return None
        from redzone.symbols.dwarf import Dwarf  # symbolic is slow to import.

        return Dwarf(self._debug_file)

    def locations(self, address: int) -> list[Location]:
        symbol = self._symbols.covering(address)
        start = symbol.address if symbol else None
        try:
            found = self._dwarf.locations(address, start) if self._dwarf else []
        except UNREADABLE:
            found = []
        *inlined, outer = found or [Location(None)]
        # DWARF leaves local C++ functions unqualified, and knows libc's by their internal aliases.
        if symbol and not (outer.symbol and is_mangled(outer.symbol)):
            outer = outer._replace(symbol=symbol.name)
        return [*inlined, outer]


class Symbolizer:
    def __init__(self, debug_directory: Path = SYSTEM_DEBUG_DIRECTORY) -> None:
        self.rebuilt: set[str] = set()  # files that are no longer the build that was running
        self._debug_directory = debug_directory
        self._modules: dict[tuple[str, str | None], _Module | None] = {}
        self._frames: dict[tuple[str, str | None, int], list[Frame]] = {}

    def frames(self, path: str, build_id: str | None, offset: int) -> list[Frame]:
        """The functions at `offset`, one of the module's own addresses: innermost first, and
        never none. What cannot be known is None."""
        key = path, build_id, offset
        if key not in self._frames:
            self._frames[key] = self._look_up(*key)
        return list(self._frames[key])

    def _look_up(self, path: str, build_id: str | None, offset: int) -> list[Frame]:
        if (path, build_id) not in self._modules:
            self._modules[path, build_id] = self._open(path, build_id)
        module = self._modules[path, build_id]
        locations = module.locations(offset) if module else [Location(None)]
        return [
            Frame(
                function=source_name(location.symbol) if location.symbol else None,
                file=_plain_path(location.file) if location.file else None,
                line=location.line,
                module=path,
                offset=offset,
                build_id=build_id,
                inlined=depth < len(locations),
            )
            for depth, location in enumerate(locations, 1)
        ]

    def _open(self, path: str, build_id: str | None) -> _Module | None:
        try:
            file = ElfFile(Path(path))
            if build_id and file.build_id() != build_id.lower():
                self.rebuilt.add(path)
                return None
            return _Module(file, self._debug_directory)
        except UNREADABLE:
            return None


def _plain_path(path: str) -> str:
    # Only the file system knows where ".." leads from a symbolic link.
    if path.startswith("/") and "/../" in path:
        return os.path.realpath(path)
    return os.path.normpath(path)
