"""Writes the records and constants of this package as a C header."""

import ctypes
import json
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from redzone.abi import (
    events,
    handles,
    inserted,
    launcher,
    leaks,
    logs,
    process,
    python,
    session,
    shadow,
    unmapped,
    unset,
)
from redzone.errors import FOUND, RedzoneError

# Each after those whose records it embeds.
_MODULES = (
    *(inserted, logs, events, session, process, python),
    *(shadow, leaks, handles, launcher, unmapped, unset),
)


def _snake(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def _tag(record: Any) -> str:
    return f"{'union' if issubclass(record, ctypes.Union) else 'struct'} {_snake(record.__name__)}"


def _declaration(name: str, ctype: Any) -> str:
    if issubclass(ctype, ctypes.Array):
        return _declaration(f"{name}[{ctype._length_}]", ctype._type_)
    if issubclass(ctype, ctypes.Structure | ctypes.Union):
        return f"{_tag(ctype)} {name}"
    if ctype is ctypes.c_char:
        return f"char {name}"
    sign = "" if ctype(-1).value < 0 else "u"
    return f"{sign}int{8 * ctypes.sizeof(ctype)}_t {name}"


def _structure(record: Any) -> Iterator[str]:
    tag = _tag(record)
    yield f"{tag} {{"
    yield from (f"    {_declaration(*field)};" for field in record._fields_)
    yield "};"
    yield f'_Static_assert(sizeof({tag}) == {ctypes.sizeof(record)}, "size");'
    for name, _ in record._fields_:
        offset = getattr(record, name).offset
        yield f'_Static_assert(offsetof({tag}, {name}) == {offset}, "offset");'


def _enumeration(members: type[IntEnum]) -> Iterator[str]:
    tag = _snake(members.__name__)
    yield f"enum {tag} {{"
    yield from (f"    {tag.upper()}_{member.name} = {member.value}," for member in members)
    yield "};"


def _literal(value: int | str | tuple[int | str, ...]) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_literal, value))
    return json.dumps(value) if isinstance(value, str) else hex(value)


def render() -> str:
    lines = ["// Generated from redzone.abi.", "#pragma once"]
    lines += ["#include <stddef.h>", "#include <stdint.h>"]
    lines += [f"#define FOUND_STATUS {FOUND}", f"#define FAILED_STATUS {RedzoneError.status}"]
    for module in _MODULES:
        for name, value in vars(module).items():
            if name.isupper():
                lines.append(f"#define {name} {_literal(value)}")
            elif isinstance(value, type) and value.__module__ == module.__name__:
                lines += _enumeration(value) if issubclass(value, IntEnum) else _structure(value)
    return "\n".join(lines) + "\n"
