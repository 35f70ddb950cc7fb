"""The JSON report, which report.schema.json describes."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from redzone.frames.identity import fingerprint, identifying_frames
from redzone.model import Finding, Frame, Growth, HeapSurvey, Held, Site, Stack
from redzone.results import Report

VERSION = 1
_MOST_INDENTED = 100
_STACK_NAMES = ("error", "allocated", "freed")
_ONLY_IF_SET = ("source_digest", "source_was_newer")  # Most of a report is frames.


def to_json(report: Report) -> str:
    return "".join(json_pieces(report))


def json_pieces(report: Report) -> Iterator[str]:
    """A finding at a time. In a long report each has one line, which is far smaller and faster."""
    before, empty, after = _encoded(_document(report), 2).partition('\n  "findings": [')
    yield before + empty
    indent = 2 if len(report.findings) <= _MOST_INDENTED else None
    for number, finding in enumerate(report.findings):
        text = "\n" + _encoded(_finding(finding), indent)
        yield ("," if number else "") + text.replace("\n", "\n    ")
    yield ("\n  " if report.findings else "") + after + "\n"


def _encoded(value: object, indent: int | None) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False, check_circular=False)
    # An undecodable byte is a lone surrogate by now, which strict parsers refuse.
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def _document(report: Report) -> dict[str, Any]:
    document: dict[str, Any] = {
        "version": VERSION,
        "coverage": report.coverage._asdict()
        | {
            "unchecked": [each._asdict() for each in report.coverage.unchecked],
            "code": [each._asdict() for each in report.coverage.code],
            "unverified": [each._asdict() for each in report.coverage.unverified],
        },
        "findings": [],
        "runs": [each._asdict() for each in report.runs],
        "suppressed": report.suppressed,
        "notes": report.notes,
        "repositories": report.repositories,
        "sources": report.sources,
        "unkept": report.unkept,
    }
    if report.merged:
        document["merged"] = report.merged
    if report.hunt:
        document["hunt"] = report.hunt._asdict()
    if report.live:
        document |= {
            "growth": list(map(_growth, report.growth)),
            "live": report.live._asdict(),
            "pause_seconds": report.pause_seconds,
        }
    return document


def survey_to_json(survey: HeapSurvey) -> str:
    # Not at the top, as clean runs load this file.
    from redzone.reports.survey import as_report

    return to_json(as_report(survey))


def _finding(finding: Finding) -> dict[str, Any]:
    stacks = dict.fromkeys(_STACK_NAMES, Stack(())) | finding.stacks
    return {
        "kind": finding.kind,
        "message": finding.message,
        "fingerprint": fingerprint(finding.kind, identifying_frames(finding)),
        "statement_digest": finding.statement_digest,
        "block": _with_hex(finding.block, "address"),
        "stacks": {name: list(map(_frame, stack.frames)) for name, stack in stacks.items()},
        "stack_names": list(finding.stacks),
        "threads": {name: stack.thread for name, stack in stacks.items()},
        "calls": {name: stack.call for name, stack in stacks.items()},
        "roles": {name: stack.role for name, stack in stacks.items() if stack.role},
        "memory": _with_hex(finding.memory, "address", "fault_address"),
        "noticed_late": finding.noticed_late,
        "hints": finding.hints,
        "rerun": finding.rerun,
        "suppression": finding.suppression,
        "process": finding.process and vars(finding.process),
        "leaked": list(map(_site, finding.leaked)),
        "cycle": list(map(_held, finding.cycle)),
        "count": finding.count,
        "is_fatal": finding.is_fatal,
    }


def _site(site: Site) -> dict[str, Any]:
    return {"blocks": site.blocks, "bytes": site.bytes} | _allocation(site.allocated)


def _growth(growth: Growth) -> dict[str, Any]:
    return _site(growth.site) | {
        "type": growth.type,
        "root": growth.root,
        "chain": list(map(_held, growth.chain)),
        "links_left_out": growth.links_left_out,
        "has_more_links": growth.has_more_links,
        "bytes_held_elsewhere": growth.bytes_held_elsewhere,
    }


def _held(held: Held) -> dict[str, Any]:
    return vars(held) | {"address": hex(held.address)} | _allocation(held.allocated)


def _allocation(stack: Stack) -> dict[str, Any]:
    frames = list(map(_frame, stack.frames))
    return {"allocated": frames, "thread": stack.thread, "call": stack.call}


@lru_cache(maxsize=2**10)
def _frame(frame: Frame) -> dict[str, Any]:
    fields = _with_hex(frame, "offset") or {}
    return {name: value for name, value in fields.items() if value or name not in _ONLY_IF_SET}


def _with_hex(record: Any, *addresses: str) -> dict[str, Any] | None:
    """Addresses are strings, because many parsers round integers beyond 53 bits."""
    if record is None:
        return None
    return {
        name: hex(value) if name in addresses and value is not None else value
        for name, value in vars(record).items()
    }
