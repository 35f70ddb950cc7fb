"""What the source would call the object at an address, going by a running function's variables."""

import math
import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from redzone.symbols.entries import attribute
from redzone.symbols.scopes import Activation, Scopes

__all__ = ["Activation", "Named", "name_of"]

_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_RECORDS = ("structure_type", "class_type")
_MOST_OBJECTS = 500
_MOST_HOPS = 3
_WORD = 8


class Local(NamedTuple):
    name: str
    start: int
    size: int
    function: str | None
    line: int | None


class Named(NamedTuple):
    expression: str  # "config->limits.retries"
    start: int
    size: int
    is_scalar: bool
    local: Local | None  # the variable that it is part of


class _Object(NamedTuple):
    expression: str
    type: Any
    start: int
    hops: int = 0  # pointers that were followed to reach it
    member_sign: str = "."


def _sort(type: Any) -> str:
    return str(type.tag).removeprefix("DW_TAG_") if type else "void"


def _type_of(entry: Any) -> Any:
    type = attribute(entry, "DW_AT_type")
    return _type_of(type) if _sort(type) in _ALIASES else type


def _name(entry: Any) -> str:
    return os.fsdecode(attribute(entry, "DW_AT_name") or b"")


def _lengths(array: Any) -> list[int]:
    """0 for one that is not fixed."""
    lengths = []
    for each in array.iter_children():
        count, last = attribute(each, "DW_AT_count"), attribute(each, "DW_AT_upper_bound")
        lengths.append(
            count if isinstance(count, int) else last + 1 if isinstance(last, int) else 0
        )
    return lengths


def _size(type: Any) -> int:
    if _sort(type) == "array_type":
        return _size(_type_of(type)) * math.prod(_lengths(type))
    if _sort(type) in _POINTERS:
        return _WORD
    return (attribute(type, "DW_AT_byte_size") or 0) if type else 0


def _members(whole: _Object) -> Iterator[_Object]:
    for each in whole.type.iter_children() if _sort(whole.type) in _RECORDS else ():
        offset = attribute(each, "DW_AT_data_member_location")
        if isinstance(offset, int) and "DW_AT_bit_size" not in each.attributes:
            part = whole._replace(type=_type_of(each), start=whole.start + offset)
            if name := _name(each):
                expression = f"{whole.expression}{whole.member_sign}{name}"
                part = part._replace(expression=expression, member_sign=".")
            yield part


def _holds(whole: _Object, address: int) -> bool:
    return 0 <= address - whole.start < _size(whole.type)


def _innermost(whole: _Object, address: int) -> _Object:
    if _sort(whole.type) == "array_type":
        element, expression, start = _type_of(whole.type), whole.expression, whole.start
        lengths = _lengths(whole.type)
        for inner in range(1, len(lengths) + 1):
            stride = _size(element) * math.prod(lengths[inner:])
            index = (address - start) // stride
            expression, start = f"{expression}[{index}]", start + index * stride
        return _innermost(_Object(expression, element, start), address)
    # An empty base class has a byte too, which it shares.
    parts = [_innermost(each, address) for each in _members(whole) if _holds(each, address)]
    return max(parts, key=lambda each: _sort(each.type) not in _RECORDS, default=whole)


def _pointee(pointer: _Object, value: int, address: int, around: range) -> _Object:
    """The element that holds the address, if the pointer leads into the block `around` it."""
    type, expression = _type_of(pointer.type), pointer.expression
    if "._" in expression or "->_" in expression or expression.startswith("_"):
        expression = ""  # The standard library's own names would tell the user nothing.
    size = _size(type)
    index = (address - value) // size if size and value in around and value <= address else 0
    if not expression and _sort(type) in _RECORDS:
        return _Object(_name(type), type, value + index * size, pointer.hops + 1, "::")
    if not expression or _sort(pointer.type) != "pointer_type":
        return _Object(expression, type, value, pointer.hops + 1)
    if index or _sort(type) not in _RECORDS:
        return _Object(f"{expression}[{index}]", type, value + index * size, pointer.hops + 1)
    return _Object(expression, type, value, pointer.hops + 1, "->")


def _reachable(
    roots: list[_Object], activation: Activation, address: int, around: range
) -> Iterator[_Object]:
    """The nearest first."""
    waiting = deque(roots)
    while waiting:
        yield (each := waiting.popleft())
        if _sort(each.type) in _POINTERS and each.hops < _MOST_HOPS:
            if value := activation.read_word(each.start):
                waiting.append(_pointee(each, value, address, around))
        else:
            waiting.extend(_members(each))


def _search(scopes: Scopes, activation: Activation, address: int, around: range) -> Named | None:
    roots, local = [], None
    for entry, function, found in scopes.variables():
        root = _Object(_name(entry), _type_of(entry), found.number)
        if found.is_address and _holds(root, address):
            line = attribute(entry, "DW_AT_decl_line")
            local = Local(root.expression, root.start, _size(root.type), _name(function), line)
            roots = [root]
            break
        if found.is_address:
            roots.append(root)
        elif _sort(root.type) in _POINTERS:
            roots.append(_pointee(root, found.number, address, around))
    objects = islice(_reachable(roots, activation, address, around), _MOST_OBJECTS)
    holders = [each for each in objects if _holds(each, address) and each.expression]
    if not holders:
        return None
    # A pointer to a record tells more than one to its bytes.
    whole = holders[0] if local else max(holders, key=lambda each: _sort(each.type) in _RECORDS)
    part = _innermost(whole, address)
    is_scalar = _sort(part.type) in ("base_type", "enumeration_type", *_POINTERS)
    return Named(
        part.expression.replace("._M_elems[", "["), part.start, _size(part.type), is_scalar, local
    )


def name_of(activation: Activation, address: int, around: range) -> Named | None:
    """`around` is the heap block that holds the address, if one does."""
    try:
        with Path(activation.module).open("rb") as stream:
            dwarf = ELFFile(stream).get_dwarf_info()
            return _search(Scopes(dwarf, activation), activation, address, around)
    except Exception:  # pyelftools meets damage, and a missing supplement, with any error.
        return None
