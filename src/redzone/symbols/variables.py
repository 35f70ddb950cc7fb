"""Which global variable an address is in."""

from functools import cache
from pathlib import Path

from redzone.symbols.elf import UNREADABLE, ElfFile
from redzone.symbols.names import source_name
from redzone.symbols.symbol_table import VARIABLES, SymbolTable


@cache
def _table(path: str) -> SymbolTable:
    try:
        return SymbolTable(ElfFile(Path(path)), types=VARIABLES)
    except UNREADABLE:
        return SymbolTable()


def variable_at(path: str, offset: int) -> str | None:
    symbol = _table(path).covering(offset)
    return source_name(symbol.name) if symbol else None
