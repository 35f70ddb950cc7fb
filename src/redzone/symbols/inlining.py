"""Names of inlined functions that `dwz -m` has moved to a supplement, which symbolic ignores."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from redzone.symbols.entries import referred_to

_FUNCTION, _INLINED = "DW_TAG_subprogram", "DW_TAG_inlined_subroutine"
_NAMES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name")
_ORIGINS = ("DW_AT_abstract_origin", "DW_AT_specification")
_LONGEST_CHAIN_OF_ORIGINS = 16


class UnitFunctions:
    def __init__(self, unit: Any) -> None:
        self._root = unit.get_top_DIE()
        self._ranges: dict[int, list[range]] = {}

    def names_at(self, address: int) -> list[str | None]:
        """Innermost first."""
        functions = (
            each
            for each in _level_by_level(self._root)
            if each.tag == _FUNCTION and self._covers(each, address)
        )
        entry, names = next(functions, None), list[str | None]()
        while entry:
            names.insert(0, _name_of(entry))
            entry = next(self._inlined_into(entry, address), None)
        return names

    def _inlined_into(self, entry: Any, address: int) -> Iterator[Any]:
        for child in entry.iter_children():
            if child.tag == _INLINED and self._covers(child, address):
                yield child
            elif child.tag == "DW_TAG_lexical_block":
                yield from self._inlined_into(child, address)

    def _covers(self, entry: Any, address: int) -> bool:
        if entry.offset not in self._ranges:
            self._ranges[entry.offset] = list(self._code_of(entry))
        return any(address in each for each in self._ranges[entry.offset])

    def _code_of(self, entry: Any) -> Iterator[range]:
        low, high = (entry.attributes.get(f"DW_AT_{end}_pc") for end in ("low", "high"))
        if low and high and low.value:  # The linker moves code that it discards to 0.
            is_address = high.form.startswith("DW_FORM_addr")
            yield range(low.value, high.value if is_address else low.value + high.value)
        elif listed := entry.attributes.get("DW_AT_ranges"):
            start = self._root.attributes.get("DW_AT_low_pc")
            base = start.value if start else 0
            for each in entry.dwarfinfo.range_lists().get_range_list_at_offset(
                listed.value, entry.cu
            ):
                if hasattr(each, "base_address"):
                    base = each.base_address
                elif first := each.begin_offset + (shift := 0 if each.is_absolute else base):
                    yield range(first, each.end_offset + shift)


def _level_by_level(root: Any) -> Iterator[Any]:
    """Nearly all functions are at the top, and what lies below them need not be decoded."""
    waiting = deque([root])
    while waiting:
        for child in waiting.popleft().iter_children():
            yield child
            waiting.append(child)


def _name_of(entry: Any) -> str | None:
    for _ in range(_LONGEST_CHAIN_OF_ORIGINS):
        if name := next((each for each in _NAMES if each in entry.attributes), None):
            return os.fsdecode(entry.attributes[name].value)
        if not (origin := next((each for each in _ORIGINS if each in entry.attributes), None)):
            break
        entry = referred_to(entry, origin)
    return None
