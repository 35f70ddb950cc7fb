"""The JSON report, which report.schema.json describes."""

import json
from dataclasses import asdict
from typing import Any

from redzone.frames.identity import fingerprint, identifying_frames
from redzone.model import Finding, Frame, HeapSurvey, Held, Site, Stack
from redzone.results import Report

VERSION = 1
_STACK_NAMES = ("error", "allocated", "freed")


def to_json(report: Report) -> str:
    document = {
        "version": VERSION,
        "coverage": report.coverage._asdict()
        | {"unchecked": [each._asdict() for each in report.coverage.unchecked]},
        "findings": [_finding(finding) for finding in report.findings],
        "suppressed": report.suppressed,
        "notes": report.notes,
        "repositories": report.repositories,
        "unkept": report.unkept,
    }
    if report.hunt:
        document["hunt"] = report.hunt._asdict()
    return _dumped(document)


def survey_to_json(survey: HeapSurvey) -> str:
    """A report like any other, whose findings are the leaks."""
    document = {
        "version": VERSION,
        "coverage": {
            "processes": 1,
            "allocations": survey.live_blocks,
            "guarded": 0,
            "backend": "none",
        },
        "findings": list(map(_finding, survey.leaks)),
        "growth": [
            _site(each.site)
            | {
                "type": each.type,
                "root": each.root,
                "chain": list(map(_held, each.chain)),
                "links_left_out": each.links_left_out,
            }
            for each in survey.growth
        ],
        "live": {"blocks": survey.live_blocks, "bytes": survey.live_bytes},
        "pause_seconds": survey.pause_seconds,
    }
    return _dumped(document)


def _dumped(document: dict[str, Any]) -> str:
    text = json.dumps(document, indent=2, ensure_ascii=False)
    # An undecodable byte is a lone surrogate by now, which strict parsers refuse.
    return text.encode("utf-8", "replace").decode() + "\n"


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
        "process": finding.process and asdict(finding.process),
        "leaked": list(map(_site, finding.leaked)),
        "cycle": list(map(_held, finding.cycle)),
        "count": finding.count,
        "is_fatal": finding.is_fatal,
    }


def _site(site: Site) -> dict[str, Any]:
    return {"blocks": site.blocks, "bytes": site.bytes} | _allocation(site.allocated)


def _held(held: Held) -> dict[str, Any]:
    return vars(held) | {"address": hex(held.address)} | _allocation(held.allocated)


def _allocation(stack: Stack) -> dict[str, Any]:
    frames = list(map(_frame, stack.frames))
    return {"allocated": frames, "thread": stack.thread, "call": stack.call}


def _frame(frame: Frame) -> dict[str, Any] | None:
    return _with_hex(frame, "offset")


def _with_hex(record: Any, *addresses: str) -> dict[str, Any] | None:
    """Addresses are strings, because many parsers round integers beyond 53 bits."""
    if record is None:
        return None
    return {
        name: hex(value) if name in addresses and value is not None else value
        for name, value in vars(record).items()
    }
