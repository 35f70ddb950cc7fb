"""Reads a saved JSON report back. It may come from anywhere, so every value is checked."""

import contextlib
import json
import os
import sys
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from redzone.errors import UsageError
from redzone.model import Finding, Frame, Saved
from redzone.reports.json_layout import REVISION, VERSION, Converter, Field, converter, fields_of
from redzone.reports.json_schema import saved_type
from redzone.reports.json_upgrade import upgraded
from redzone.reports.outputs import is_report
from redzone.results import Report

SIZE_LIMIT = 256 * 2**20
_LONGEST_PROBLEM = 300  # It may quote a value.


def read_report(path: Path) -> Report:
    data = _content(path)
    with contextlib.suppress(ValueError, LookupError, RecursionError, msgspec.MsgspecError):
        return _read_as_written(data)
    return _read_leniently(_document(data, path), path)


def _read_as_written(data: bytes) -> Report:
    """A finding at a time, as a long report takes many times its size once it is all parsed."""
    parts = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    findings = msgspec.json.decode(parts["findings"], type=list[msgspec.Raw])
    rest = msgspec.json.encode(parts | {"findings": []})
    saved: Any = msgspec.json.decode(rest, type=saved_type(Report))
    decode = msgspec.json.Decoder(saved_type(Finding)).decode
    loaded = tuple(map(_loader(Finding), map(decode, findings)))
    return _up_to_date(_loader(Report)(saved)._replace(findings=loaded), saved.revision)


def _read_leniently(document: object, path: Path) -> Report:
    """Takes what other tools make of a report, or says where it is wrong."""
    if not isinstance(document, dict) or not {"version", "coverage"} <= document.keys():
        raise UsageError(f"{path}: not a report of redzone's", "--json FILE saves one")
    if document["version"] != VERSION:
        problem = f"expected version {VERSION}, not {document['version']!r:.60}"
        raise UsageError(f"{path}: {problem}", "read it with the redzone that wrote it")
    try:
        saved: Any = msgspec.convert(document, saved_type(Report))
        report: Report = _loader(Report)(saved)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise UsageError(f"{path}: {error!s:.{_LONGEST_PROBLEM}}") from None
    return _up_to_date(report, saved.revision)


def _up_to_date(report: Report, revision: int) -> Report:
    return report if revision >= REVISION else upgraded(report)


def _content(path: Path) -> bytes:
    limit = sys.maxsize if is_report("json", path) else SIZE_LIMIT  # Ours may have any size.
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
    return data


def _document(data: bytes, path: Path) -> object:
    try:
        return json.loads(data, parse_float=_number)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text", "save the file as UTF-8") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path}: not a report: too deeply nested, or a number too long") from None


def _number(text: str) -> float:
    """JSON has one kind of number, so another tool may have given a whole one a point."""
    number = float(text)
    return int(number) if number.is_integer() else number


@cache
def _loader(record: type) -> Converter:
    """From the saved type of a record to the record."""
    loaders = list(map(_field_loader, fields_of(record)))

    def load(saved: object) -> object:
        return record(*[each(saved) for each in loaders])

    return lru_cache(maxsize=2**16)(load) if record is Frame else load  # Most have come before.


def _number_loader(marks: Sequence[object]) -> Converter | None:
    if Saved.IN_HEX in marks:
        return partial(int, base=16)
    bounds = next((each for each in marks if isinstance(each, range)), None)
    return partial(_within, bounds) if bounds and bounds[-1] > sys.maxsize else None


def _within(bounds: range, number: int) -> int:
    """For bounds that are too wide for msgspec."""
    if number not in bounds:
        raise msgspec.ValidationError(f"Expected a size or an offset, got {number}")
    return number


def _field_loader(field: Field) -> Converter:
    if spread := field.spread:
        return lambda saved: spread.join(_loader(spread.record)(saved))
    content = attrgetter(field.name)
    convert = converter(field.annotation, _loader, _number_loader)
    return (lambda saved: convert(content(saved))) if convert else content
