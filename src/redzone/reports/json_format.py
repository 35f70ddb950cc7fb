"""Writes the JSON report. Clean runs load this, so it does without msgspec."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from redzone.frames.identity import fingerprint, identifying_frames
from redzone.model import Finding, Frame, Saved
from redzone.reports.json_layout import (
    REVISION,
    VERSION,
    Converter,
    converter,
    fields_of,
    unwrapped,
)
from redzone.reports.json_text import json_text
from redzone.results import Report

_MOST_INDENTED = 100


def to_json(report: Report) -> str:
    return "".join(json_pieces(report))


def json_pieces(report: Report) -> Iterator[str]:
    """A finding at a time. In a long report each has one line, which is far smaller and faster."""
    document = json_text(_document(report), 2, is_large=False)
    before, empty, after = document.partition('\n  "findings": [')
    yield before + empty
    indent = 2 if len(report.findings) <= _MOST_INDENTED else 0
    for number, finding in enumerate(report.findings):
        text = "\n" + json_text(_finding(finding), indent, is_large=True)
        yield ("," if number else "") + text.replace("\n", "\n    ")
    yield ("\n  " if report.findings else "") + after + "\n"


def _document(report: Report) -> dict[str, Any]:
    """Without its findings. Its start tells it from other programs' files."""
    keys = _saver(Report)(report._replace(findings=()))
    unused = [name for name in ("merged", "hunt") if not keys[name]]
    unused += () if report.live else ("growth", "live", "pause_seconds")
    start = {"version": VERSION, "coverage": None, "revision": REVISION}
    return start | {name: value for name, value in keys.items() if name not in unused}


def _finding(finding: Finding) -> dict[str, Any]:
    keys = _saver(Finding)(finding)
    return {**keys, "fingerprint": fingerprint(finding.mistake, identifying_frames(finding))}


def _number_saver(marks: Sequence[object]) -> Converter | None:
    return hex if Saved.IN_HEX in marks else None


@cache
def _saver(record: type) -> Converter:
    plan = [
        (each, converter(each.annotation, _saver, _number_saver), unwrapped(each.annotation)[1])
        for each in fields_of(record)
    ]

    def save(value: object) -> dict[str, Any]:
        keys: dict[str, Any] = {}
        for field, convert, marks in plan:
            content = getattr(value, field.name)
            if field.spread:
                keys |= _saver(field.spread.record)(field.spread.split(content))
            elif content or Saved.ONLY_IF_SET not in marks:
                keys[field.name] = convert(content) if convert else content
        return keys

    # Most of a report is frames, and most of those have come before.
    return lru_cache(maxsize=2**12)(save) if record is Frame else save
