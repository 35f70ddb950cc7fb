"""Whether a module's new and delete reach the heap under other names than the program wrote.

A module with its own operators (a static C++ library, RTLD_DEEPBIND) turns new into malloc and
delete[] into delete, so a release that looks mismatched says nothing about the program.
"""

import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

from redzone.diagnosis.evidence import Evidence
from redzone.symbols.elf import ElfFile, string_at
from redzone.symbols.symbol_table import SYMBOL
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_word
from redzone.target.stacks import Module

_OPERATORS = ("_Znwm", "_Znam", "_ZdlPv", "_ZdaPv")
_RELOCATION = struct.Struct("<QIIq")


class _Operators(NamedTuple):
    are_own: bool
    import_slots: tuple[int, ...]


def bypasses_our_operators(evidence: Evidence, block: HeapBlock) -> bool:
    target = evidence.target
    # As after a new-handler has made room: the C++ library then tries again with malloc.
    first_frames = evidence.recorded_stack(block.allocated_stack, 0).frames[:1]
    if any((frame.function or "").startswith("operator new") for frame in first_frames):
        return True
    allocating = target.stacks.recorded(block.allocated_stack).return_addresses
    releasing = [each for each in evidence.error_addresses if each not in target.runtime]
    modules = [
        *(target.stacks.module_at(each - 1, block.allocated_stack) for each in allocating[:1]),
        *(target.stacks.module_at(each - 1) for each in releasing[:1]),
    ]
    return any(_bypasses(evidence, module) for module in modules if module)


def _bypasses(evidence: Evidence, module: Module) -> bool:
    operators = _operators_of(module.path)
    bound_to = (
        read_word(evidence.target.memory, module.bias + at) for at in operators.import_slots
    )
    # A lazily bound slot points into its own module until the first call.
    return operators.are_own or any(
        address and address not in evidence.target.runtime and address not in module.addresses
        for address in bound_to
    )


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
def _operators_of(path: str) -> _Operators:
    try:
        file = ElfFile(Path(path))
        dynamic = _operator_symbols(file, ".dynsym", ".dynstr")
        hidden = _operator_symbols(file, ".symtab", ".strtab")
        slots = tuple(
            offset
            for name in (".rela.plt", ".rela.dyn")
            for offset, _, symbol, _ in _RELOCATION.iter_unpack(file.section(name).data)
            if symbol in dynamic
        )
        # Exported ones give way to ours. In a stripped file, what operator new throws shows it.
        are_own = not slots and (
            any(hidden.values()) or b"St9bad_alloc\0" in bytes(file.section(".rodata").data)
        )
    except (OSError, ValueError, struct.error):
        return _Operators(False, ())
    return _Operators(are_own, slots)
