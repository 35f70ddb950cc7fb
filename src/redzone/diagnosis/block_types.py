"""The type of what a live block holds, where its own words tell it."""

import re

from redzone.abi.python import OBJECT_TYPE, TYPE_NAME
from redzone.symbols.names import source_name
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_string, read_word, read_words
from redzone.target.process import Target

_SHARED_IN_PLACE = r"std::[\w:]*(?:_ptr_inplace|_ptr_emplace)<(.*), std::[\w:]*allocator<"
# Before a Python object may come the collector's links and a managed dictionary's pointers.
_TYPE_WORDS = (1, 3, 5)


def type_of(target: Target, block: HeapBlock) -> str | None:
    words = read_words(target.memory, block.start, min(block.size // 8, 6))
    if not words:
        return None
    if target.stacks.recorded(block.allocated_stack).call in (
        "PyObject_Malloc",
        "PyObject_Calloc",
        "PyObject_Realloc",
    ):
        types = (words[index] for index in _TYPE_WORDS if index < len(words))
        return next(
            (_type_name(target, each) for each in types if _is_python_type(target, each)), None
        )
    return _cxx_type(target, words[0])


def _type_name(target: Target, address: int) -> str:
    return read_string(target.memory, read_word(target.memory, address + TYPE_NAME))


def _is_python_type(target: Target, address: int) -> bool:
    """Following the types of a type soon leads to `type`, which is its own."""
    for _ in range(4):
        address, previous = (
            read_word(target.memory, address + OBJECT_TYPE) if address else 0,
            address,
        )
        if address and address == previous:
            return _type_name(target, address) == "type"
    return False


def _cxx_type(target: Target, vtable: int) -> str | None:
    """A vtable is preceded by the offset to the whole object, and its type_info."""
    memory = target.memory
    if vtable % 8 or vtable < 16 or read_words(memory, vtable - 16, 1) != [0]:
        return None
    type_info = read_word(memory, vtable - 8)
    mangled = (
        read_string(memory, read_word(memory, type_info + 8), 2048).lstrip("*") if type_info else ""
    )
    prefix, _, name = source_name(f"_ZTS{mangled}").partition("typeinfo name for ")
    if prefix or not re.match(r"\d|N|S|Z", mangled):
        return None
    shared = re.match(_SHARED_IN_PLACE, name)
    return f"{shared[1]} (make_shared)" if shared else name
