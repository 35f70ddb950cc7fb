"""Names of inlined functions that `dwz -m` has moved to a supplement, which symbolic ignores."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

from redzone.symbols.entries import attribute, code_of

_FUNCTION, _INLINED = "DW_TAG_subprogram", "DW_TAG_inlined_subroutine"
_NAMES = ("DW_AT_linkage_name", "DW_AT_MIPS_linkage_name", "DW_AT_name")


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
            names.insert(0, os.fsdecode(attribute(entry, *_NAMES) or b"") or None)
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
            self._ranges[entry.offset] = code_of(entry)
        return any(address in each for each in self._ranges[entry.offset])


def _level_by_level(root: Any) -> Iterator[Any]:
    """Nearly all functions are at the top, and what lies below them need not be decoded."""
    waiting = deque([root])
    while waiting:
        for child in waiting.popleft().iter_children():
            yield child
            waiting.append(child)
