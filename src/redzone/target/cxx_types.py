"""Reads C++ type_info objects."""

from collections.abc import Iterator

from redzone.symbols.names import source_name
from redzone.target.memory import Memory, read_string, read_word, read_words

_WITH_ONE_BASE = "N10__cxxabiv120__si_class_type_infoE"
_WITH_SEVERAL_BASES = "N10__cxxabiv121__vmi_class_type_infoE"
_MOST_BASES = 256


def _mangled_name(memory: Memory, type_info: int) -> str:
    return read_string(memory, read_word(memory, type_info + 8), 4096).removeprefix("*")


def type_and_bases(memory: Memory, type_info: int) -> Iterator[str]:
    """Their names, as the source spells them."""
    pending = [type_info]
    for each in pending:
        name = source_name(f"_ZTS{_mangled_name(memory, each)}")
        yield name.removeprefix("typeinfo name for ")
        form = _mangled_name(memory, read_word(memory, read_word(memory, each) - 8))
        if form == _WITH_ONE_BASE:
            pending += read_words(memory, each + 16, 1)
        elif form == _WITH_SEVERAL_BASES:
            count = min(read_word(memory, each + 16) >> 32, _MOST_BASES)
            pending += read_words(memory, each + 24, 2 * count)[::2]
        del pending[_MOST_BASES:]
