"""Which new and delete a module has of its own, and where it keeps those that it imports."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from redzone.symbols.elf import RELOCATION, UNREADABLE, ElfFile, string_at
from redzone.symbols.symbol_table import SYMBOL

_OPERATORS = ("_Znwm", "_Znam", "_ZdlPv", "_ZdaPv")


class Operators(NamedTuple):
    are_own: bool
    import_slots: tuple[int, ...]


def _operator_symbols(file: ElfFile, table: str, names: str) -> dict[int, bool]:
    """Whether each is defined, by its number."""
    strings = bytes(file.section(names).data)
    return {
        number: section != 0
        for number, (name, _, section, _, _) in enumerate(
            SYMBOL.iter_unpack(file.section(table).data)
        )
        # Placement forms, which take a pointer next, allocate nothing.
        if (text := string_at(strings, name)).startswith(_OPERATORS)
        and not text.startswith(("_ZnwmP", "_ZnamP", "_ZdlPvS_", "_ZdaPvS_"))
    }


@cache
def operators_of(path: str) -> Operators:
    try:
        file = ElfFile(Path(path))
        dynamic = _operator_symbols(file, ".dynsym", ".dynstr")
        hidden = _operator_symbols(file, ".symtab", ".strtab")
        slots = tuple(
            offset
            for name in (".rela.plt", ".rela.dyn")
            for offset, _, symbol, _ in RELOCATION.iter_unpack(file.section(name).data)
            if symbol in dynamic
        )
        # Exported ones give way to ours. In a stripped file, what operator new throws shows it.
        are_own = not slots and (
            any(hidden.values()) or b"St9bad_alloc\0" in bytes(file.section(".rodata").data)
        )
    except UNREADABLE:
        return Operators(False, ())
    return Operators(are_own, slots)
