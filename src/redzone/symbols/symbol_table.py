"""Which function or variable an address is in, by a module's symbol table."""

import bisect
import struct
from typing import NamedTuple

from redzone.symbols.elf import ElfFile, string_at

SYMBOL = struct.Struct("<IBxHQQ")
_FUNCTIONS = (2, 10)  # STT_FUNC, STT_GNU_IFUNC
VARIABLES = (1,)  # STT_OBJECT


class Symbol(NamedTuple):
    name: str
    address: int


class SymbolTable:
    def __init__(self, *files: ElfFile, types: tuple[int, ...] = _FUNCTIONS) -> None:
        """Read the first full table among `files`, or else the first table of exports."""
        tables = [
            (file, symbols, names)
            for symbols, names in [(".symtab", ".strtab"), (".dynsym", ".dynstr")]
            for file in files
        ]
        self._names = b""
        self._functions: list[tuple[int, int, int]] = []
        for file, symbols, names in tables:
            if table := file.section(symbols).data:
                self._names = bytes(file.section(names).data)
                self._functions = sorted(
                    (address, size, name)
                    for name, info, section, address, size in SYMBOL.iter_unpack(table)
                    if size and section and info & 0xF in types
                )
                break

    def covering(self, address: int) -> Symbol | None:
        """The function that holds `address`: never merely the nearest one before it."""
        end = bisect.bisect_left(self._functions, (address + 1,))
        if end == 0:
            return None
        start = self._functions[end - 1][0]
        first = bisect.bisect_left(self._functions, (start,))
        aliases = [
            string_at(self._names, name).partition("@")[0]
            for _, size, name in self._functions[first:end]
            if address < start + size
        ]
        return Symbol(min(aliases, key=_obscurity), start) if aliases else None


def _obscurity(name: str) -> tuple[int, int, str]:
    """Puts `puts` before `_IO_puts` and `__GI__IO_puts`."""
    return len(name) - len(name.lstrip("_")), len(name), name
