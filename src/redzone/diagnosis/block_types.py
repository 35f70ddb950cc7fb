"""The type of what a live block holds, where its own words tell it."""

import re

from redzone.abi.python import OBJECT_TYPE, TYPE_NAME
from redzone.target.cxx_types import type_of_vtable
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_string, read_word, read_words
from redzone.target.process import Target

_SHARED_IN_PLACE = r"std::[\w:]*(?:_ptr_inplace|_ptr_emplace)<(.*), std::[\w:]*allocator<"
_OBJECT_ALLOCATORS = ("PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc")
# Before a Python object may come the collector's links and a managed dictionary's pointers.
OBJECT_OFFSETS = (0, 16, 32)


def type_of(target: Target, block: HeapBlock) -> str | None:
    words = read_words(target.memory, block.start, min(block.size // 8, 6))
    if not words:
        return None
    if target.stacks.recorded(block.allocated_stack).call in _OBJECT_ALLOCATORS:
        places = ((offset + OBJECT_TYPE) // 8 for offset in OBJECT_OFFSETS)
        types = (words[at] for at in places if at < len(words))
        names = (type_name_at(target, each) for each in types if is_python_type(target, each))
        return next(names, None)
    name = type_of_vtable(target.memory, words[0])
    shared = re.match(_SHARED_IN_PLACE, name or "")
    return f"{shared[1]} (make_shared)" if shared else name


def is_from_make_shared(target: Target, block: HeapBlock) -> bool:
    name = type_of_vtable(target.memory, read_word(target.memory, block.start))
    return bool(re.match(_SHARED_IN_PLACE, name or ""))


def type_name_at(target: Target, address: int) -> str:
    name = read_word(target.memory, address + target.python.extra_bytes + TYPE_NAME)
    return read_string(target.memory, name)


def is_python_type(target: Target, address: int) -> bool:
    """Following the types of a type soon leads to `type`, which is its own."""
    for _ in range(4):
        address, previous = (
            read_word(target.memory, address + OBJECT_TYPE) if address else 0,
            address,
        )
        if address and address == previous:
            return type_name_at(target, address) == "type"
    return False
