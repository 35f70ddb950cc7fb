"""Which global variable an address is in."""

from functools import cache
from pathlib import Path

from redzone.symbols.elf import UNREADABLE, ElfFile
from redzone.symbols.names import source_name
from redzone.symbols.symbol_table import VARIABLES, SymbolTable, best_table


@cache
def _table(path: str) -> SymbolTable:
    try:
        return best_table([ElfFile(Path(path))], VARIABLES)
    except UNREADABLE:
        return SymbolTable(b"", b"")


def variable_at(path: str, offset: int) -> str | None:
    symbol = _table(path).covering(offset)
    return source_name(symbol.name) if symbol else None
