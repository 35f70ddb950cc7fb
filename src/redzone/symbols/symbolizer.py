"""Turns an address in a module into frames, from the best information that the module has."""

import contextlib
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from redzone.model import Frame
from redzone.symbols.builds import Builds
from redzone.symbols.elf import UNREADABLE, ElfFile, open_build
from redzone.symbols.location import Location
from redzone.symbols.names import is_mangled, source_name
from redzone.symbols.symbol_table import FUNCTIONS, VARIABLES, SymbolTable, best_table

if TYPE_CHECKING:
    from redzone.symbols.dwarf import Dwarf


class _Module:
    def __init__(self, files: list[ElfFile], builds: Builds) -> None:
        self._files, self._debug_file, self._builds = files[::-1], files[-1], builds

    @cached_property
    def _symbols(self) -> SymbolTable:
        return best_table(self._files, FUNCTIONS)

    @cached_property
    def variables(self) -> SymbolTable:
        return best_table(self._files, VARIABLES)

    def declaration(self, source_file: str, address: int) -> tuple[str, int] | None:
        with contextlib.suppress(*UNREADABLE):
            return self._dwarf.details.declaration(source_file, address) if self._dwarf else None
        return None

    @cached_property
    def _dwarf(self) -> "Dwarf | None":
        if not self._debug_file.has_debug_info():
            return None
        from redzone.symbols.dwarf import Dwarf  # symbolic is slow to import.

        return Dwarf(self._debug_file, self._builds.supplement(self._debug_file))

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
    def __init__(self, builds: Builds | None = None) -> None:
        self.rebuilt: set[str] = set()  # files that are no longer the build that was running
        self.missing: set[str] = set()
        self._builds = builds or Builds()
        self._modules: dict[tuple[str, str | None], _Module | None] = {}
        self._frames: dict[tuple[str, str | None, int], list[Frame]] = {}

    def frames(self, path: str, build_id: str | None, offset: int) -> list[Frame]:
        """The functions at `offset`, one of the module's own addresses: innermost first, and
        never none. What cannot be known is None."""
        key = path, build_id, offset
        if key not in self._frames:
            self._frames[key] = self._look_up(*key)
        return list(self._frames[key])

    def variable(self, path: str, build_id: str | None, offset: int) -> str | None:
        """The global one that holds `offset`."""
        module = self._module(path, build_id)
        symbol = module.variables.covering(offset) if module else None
        return source_name(symbol.name) if symbol else None

    def declaration(
        self, path: str, build_id: str | None, offset: int, source_file: str
    ) -> tuple[str, int] | None:
        """The file and line of the variable at `offset`, which `source_file` defines."""
        module = self._module(path, build_id)
        return module.declaration(source_file, offset) if module else None

    def binary(self, path: str, build_id: str | None) -> ElfFile | None:
        return None if self.is_outdated(path, build_id) else self._builds.binary(path, build_id)

    def _module(self, path: str, build_id: str | None) -> _Module | None:
        if (path, build_id) not in self._modules:
            self._modules[path, build_id] = self._open(path, build_id)
        return self._modules[path, build_id]

    def _look_up(self, path: str, build_id: str | None, offset: int) -> list[Frame]:
        module = self._module(path, build_id)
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

    def is_outdated(self, path: str, build_id: str | None) -> bool:
        """Whether something other than its build id shows that the file has been replaced."""
        return False

    def _open(self, path: str, build_id: str | None) -> _Module | None:
        with contextlib.suppress(*UNREADABLE):
            files = self._builds.with_symbols(path, build_id and build_id.lower())
            if files and not self.is_outdated(path, build_id):
                return _Module(files, self._builds)
        if open_build(Path(path), None):
            self.rebuilt.add(path)
        elif path.startswith("/"):  # The vdso has no file.
            self.missing.add(path)
        return None


def _plain_path(path: str) -> str:
    # Only the file system knows where ".." leads from a symbolic link.
    if path.startswith("/") and "/../" in path:
        return os.path.realpath(path)
    return os.path.normpath(path)
