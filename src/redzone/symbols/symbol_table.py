"""Which function or variable an address is in, by a module's symbol table."""

import bisect
import contextlib
import struct
from collections.abc import Sequence
from typing import NamedTuple

from redzone.symbols.elf import UNREADABLE, ElfFile, string_at

SYMBOL = struct.Struct("<IBxHQQ")
FUNCTIONS = (2, 10)  # STT_FUNC, STT_GNU_IFUNC
VARIABLES = (1,)  # STT_OBJECT


class Symbol(NamedTuple):
    name: str
    address: int


class SymbolTable:
    def __init__(
        self, table: bytes | memoryview, names: bytes, types: tuple[int, ...] = FUNCTIONS
    ) -> None:
        self._names = names
        whole = table[: len(table) - len(table) % SYMBOL.size]
        self._functions = sorted(
            (address, size, name)
            for name, info, section, address, size in SYMBOL.iter_unpack(whole)
            if size and section and info & 0xF in types
        )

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


def best_table(files: Sequence[ElfFile], types: tuple[int, ...]) -> SymbolTable:
    """The first full table among `files`, or else the first table of exports."""
    for symbols, names in [(".symtab", ".strtab"), (".dynsym", ".dynstr")]:
        for file in files:
            with contextlib.suppress(*UNREADABLE):
                if table := file.section(symbols).data:
                    return SymbolTable(table, bytes(file.section(names).data), types)
    return SymbolTable(b"", b"")


def _obscurity(name: str) -> tuple[int, int, str]:
    """Puts `puts` before `_IO_puts` and `__GI__IO_puts`."""
    return len(name) - len(name.lstrip("_")), len(name), name
