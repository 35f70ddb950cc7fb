"""Reads C++ type_info objects."""

import re
from collections.abc import Iterator

from redzone.symbols.names import source_name
from redzone.target.memory import Memory, read_string, read_word, read_words

_WITH_ONE_BASE = "N10__cxxabiv120__si_class_type_infoE"
_WITH_SEVERAL_BASES = "N10__cxxabiv121__vmi_class_type_infoE"
_MOST_BASES = 256


def _mangled_name(memory: Memory, type_info: int) -> str:
    """Without the star by which gcc marks a type that is local to its file."""
    return read_string(memory, read_word(memory, type_info + 8), 4096).removeprefix("*")


def _type_name(mangled: str) -> str:
    """As the source spells it, or as it is if it cannot be read."""
    return source_name(f"_ZTS{mangled}").removeprefix("typeinfo name for ").removeprefix("_ZTS")


def type_of_vtable(memory: Memory, vtable: int) -> str | None:
    """None if it is no class's. Before one come the offset to the whole object, and its type."""
    if vtable % 8 or vtable < 16 or read_words(memory, vtable - 16, 1) != [0]:
        return None
    type_info = read_word(memory, vtable - 8)
    mangled = _mangled_name(memory, type_info) if type_info else ""
    name = _type_name(mangled) if re.match(r"\d|N|S|Z", mangled) else mangled
    return None if mangled.startswith(name) else name


def type_and_bases(memory: Memory, type_info: int) -> Iterator[str]:
    """Their names, as the source spells them."""
    pending = [type_info]
    for each in pending:
        yield _type_name(_mangled_name(memory, each))
        form = _mangled_name(memory, read_word(memory, read_word(memory, each) - 8))
        if form == _WITH_ONE_BASE:
            pending += read_words(memory, each + 16, 1)
        elif form == _WITH_SEVERAL_BASES:
            count = min(read_word(memory, each + 16) >> 32, _MOST_BASES)
            pending += read_words(memory, each + 24, 2 * count)[::2]
        del pending[_MOST_BASES:]
