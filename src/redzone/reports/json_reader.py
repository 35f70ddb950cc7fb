"""Reads a saved JSON report back. It may come from anywhere, so every value is checked."""

import inspect
import json
import os
import re
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from redzone.errors import UsageError
from redzone.model import Block, Finding, Frame, Growth, Held, MemoryView, Site, Stack
from redzone.reports.json_format import VERSION
from redzone.reports.outputs import is_report
from redzone.results import Report, Run

SIZE_LIMIT = 256 * 2**20
_LARGEST_NUMBER = 2**63 - 1

Reader = Callable[[Any], Any]


class _MisfitError(Exception):
    """A value is not what its place calls for."""

    def __init__(self, problem: str) -> None:
        self.problem, self.place = problem, ""

    @classmethod
    def expected(cls, wanted: str, value: object) -> "_MisfitError":
        containers: dict[type, str] = {dict: "an object", list: "a list"}
        shown = containers.get(type(value)) or json.dumps(value)[:60]
        return cls(f"expected {wanted}, not {shown}")


def read_report(path: Path) -> Report:
    document = _document(path)
    if not isinstance(document, dict) or not {"version", "coverage"} <= document.keys():
        raise UsageError(f"{path}: not a report of redzone's", "--json FILE saves one")
    if document["version"] != VERSION:
        problem = _MisfitError.expected(f"version {VERSION}", document["version"]).problem
        raise UsageError(f"{path}: {problem}", "read it with the redzone that wrote it")
    try:
        report: Report = _reader(Report)(document)
    except _MisfitError as misfit:
        raise UsageError(f"{path}: {misfit.place[1:] or 'the report'}: {misfit.problem}") from None
    return report


def _document(path: Path) -> object:
    limit = _LARGEST_NUMBER if is_report("json", path) else SIZE_LIMIT  # Ours may have any size.
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read(size or SIZE_LIMIT + 1) if size <= limit else b""
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if max(size, len(data)) > limit:
        raise UsageError(f"cannot read {path}: it is larger than the limit of 256 MiB")
    if not data:
        raise UsageError(f"{path}: it is empty", "the run that was to write it may have failed")
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text", "save the file as UTF-8") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path}: not a report: too deeply nested, or a number too long") from None


def _at(key: str | int, read: Reader, value: object) -> Any:
    try:
        return read(value)
    except _MisfitError as misfit:
        misfit.place = (f"[{key}]" if isinstance(key, int) else f".{key}") + misfit.place
        raise


def _exactly(kind: type, wanted: str) -> Reader:
    def read(value: object) -> object:
        if type(value) is not kind:
            raise _MisfitError.expected(wanted, value)
        return value

    return read


def _number(least: int, most: int = _LARGEST_NUMBER) -> Reader:
    def read(value: object) -> int:
        if type(value) is float and value.is_integer():  # JSON has one kind of number.
            value = int(value)
        if type(value) is not int:
            raise _MisfitError.expected("a whole number", value)
        if not least <= value <= most:
            raise _MisfitError.expected(f"a number from {least} to {most}", value)
        return value

    return read


def _seconds(value: object) -> float:
    if not isinstance(value, int | float) or not 0 <= value <= _LARGEST_NUMBER:
        raise _MisfitError.expected("a number of seconds", value)
    return value


def _address(value: object) -> int:
    if not isinstance(value, str) or not re.fullmatch("0x[0-9a-f]{1,16}", value):
        raise _MisfitError.expected('an address such as "0x1f00"', value)
    return int(value, 16)


def _one_of(choices: Mapping[str, object], wanted: str) -> Reader:
    def read(value: object) -> object:
        if not isinstance(value, str) or value not in choices:
            raise _MisfitError.expected(wanted, value)
        return choices[value]

    return read


def _or_null(read: Reader) -> Reader:
    return lambda value: None if value is None else read(value)


def _list_of(read: Reader) -> Reader:
    return lambda value: tuple(_at(at, read, each) for at, each in enumerate(_list(value)))


def _object_of(read: Reader) -> Reader:
    return lambda value: {key: _at(key, read, each) for key, each in _object(value).items()}


def _frames(value: object) -> Any:
    return _list_of(_frame)(value)


_list, _object = _exactly(list, "a list"), _exactly(dict, "an object")
_PLAIN = {str: _exactly(str, "text"), bool: _exactly(bool, "true or false"), int: _number(0)}
# Where the model's annotation does not say how a field is saved.
_FIELDS: dict[tuple[type, str], Reader] = {
    (Frame, "offset"): _or_null(_address),
    (Block, "address"): _address,
    (Block, "size"): _number(0, 2**64),
    (Block, "offset"): _number(-(2**64), 2**64),
    (Held, "address"): _address,
    (MemoryView, "address"): _address,
    (MemoryView, "fault_address"): _address,
    (MemoryView, "fault_size"): _number(0, 2**64),
    (MemoryView, "data"): _list_of(_or_null(_number(0, 255))),
    (Report, "pause_seconds"): _seconds,
    (Run, "seconds"): _seconds,
    (Growth, "site"): lambda site: site,
    (Finding, "count"): _number(1),
    (Finding, "stacks"): _object_of(_frames),
}


@cache
def _reader(kind: Any) -> Reader:
    """For an annotation of the model."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind in _PLAIN:
        return _PLAIN[kind]
    if origin is UnionType or NoneType in parts:
        return _or_null(_reader(parts[0]))
    if origin is Literal:
        return _one_of({each: each for each in parts}, " or ".join(parts))
    if origin is tuple:
        return _list_of(_reader(parts[0]))
    if origin in (dict, Mapping):
        return _object_of(_reader(parts[1]))
    if issubclass(kind, Enum):
        return _one_of({each.value: each for each in kind}, "a kind that this redzone knows")
    if kind is Stack:
        return lambda value: Stack(_frames(value))
    return _RECORDS.get(kind) or _record(kind)


@cache
def _record(kind: type) -> Reader:
    """Fields that it does not know are passed over, as later releases may add them."""
    hints = get_type_hints(kind, localns={"Finding": Finding, "Growth": Growth})
    fields = [
        (name, _FIELDS.get((kind, name)) or _reader(hints[name]), field.default is field.empty)
        for name, field in inspect.signature(kind).parameters.items()
    ]

    def read(value: Any) -> object:
        _object(value)
        values = {}
        for name, read_field, is_required in fields:
            if name in value:
                values[name] = _at(name, read_field, value[name])
            elif is_required:
                raise _MisfitError(f'"{name}" is missing')
        return kind(**values)

    return read


@lru_cache(maxsize=2**16)
def _frame_of(items: tuple[tuple[str, object], ...]) -> Any:
    return _record(Frame)(dict(items))


def _frame(value: Any) -> Any:
    """Most of a report is frames, and most frames have been seen before."""
    try:
        return _frame_of(tuple(_object(value).items()))
    except TypeError:  # A list or an object is in it, and cannot be a key.
        return _record(Frame)(value)


def _allocation(kind: type) -> Reader:
    def read(value: Any) -> object:
        record = _record(kind)(value)
        thread = _at("thread", _reader(int | None), value.get("thread"))
        call = _at("call", _reader(str | None), value.get("call"))
        return kind(**vars(record) | {"allocated": Stack(record.allocated.frames, thread, call)})

    return read


def _finding(value: Any) -> Finding:
    """Its stacks are saved as frames, with their threads, calls and roles beside them."""
    finding: Finding = _record(Finding)(value)
    frames: dict[str, Any] = finding.stacks
    threads, calls, roles = (
        _at(key, _reader(kind), value.get(key, {}))
        for key, kind in (
            ("threads", dict[str, int | None]),
            ("calls", dict[str, str | None]),
            ("roles", dict[str, str]),
        )
    )
    names = _at("stack_names", _reader(tuple[str, ...]), value.get("stack_names", []))
    stacks = {
        name: Stack(frames.get(name, ()), threads.get(name), calls.get(name), roles.get(name))
        for name in (*names, *filter(frames.get, frames))
    }
    return finding.changed(stacks=stacks)


def _growth(value: Any) -> Any:
    """Its site's fields are saved among its own."""
    return _record(Growth)(_object(value) | {"site": _reader(Site)(value)})


_RECORDS = {Finding: _finding, Site: _allocation(Site), Held: _allocation(Held), Growth: _growth}
