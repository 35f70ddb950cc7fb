"""The answers as text and as JSON, in the words and shapes that findings have."""

import json
from typing import TextIO, cast

from redzone.inspection.questions import AddressFacts
from redzone.model import Finding, Kind, MemoryView
from redzone.reports import json_format
from redzone.reports.memory_view import memory_lines
from redzone.reports.styled import HEADING, QUIET, Span, render
from redzone.reports.text import print_finding
from redzone.results import Coverage, Report

_LEGEND = " (= valid, f freed, . outside, ! this address, -- inaccessible)"
_LEGEND_WITHOUT_BLOCK = " (! this address, -- inaccessible)"
_BYTES_AT_A_TIME = 48  # as many as a finding's view shows
_FACTS = ("message", "block", "stacks", "threads", "calls", "memory", "hints", "process")


def _state(facts: AddressFacts) -> str:
    return "none" if facts.block is None else "freed" if facts.block.freed else "live"


def _as_finding(facts: AddressFacts) -> Finding:
    label = cast(Kind, _state(facts) if facts.block else "no block")
    finding = Finding(label, facts.message, facts.stacks, facts.block, hints=facts.hints)
    return finding.changed(process=facts.process, lost_modules=facts.lost_modules)


def print_block(facts: AddressFacts, stream: TextIO, whole_stacks: bool = False) -> None:
    print_finding(_as_finding(facts), stream, whole_stacks)


def print_memory(facts: AddressFacts, stream: TextIO) -> None:
    view = facts.memory
    legend = _LEGEND if facts.block else _LEGEND_WITHOUT_BLOCK
    lines = [[Span("memory", HEADING), Span(legend, QUIET), Span(":", HEADING)]]
    for at in range(0, len(view.data), _BYTES_AT_A_TIME):
        part = MemoryView(
            view.address + at, view.data[at : at + _BYTES_AT_A_TIME], facts.address, 1
        )
        lines += memory_lines(part, facts.block)[1:]
    stream.write(render(lines, stream))


def finding_to_json(finding: Finding | None) -> str:
    """A report like any other."""
    coverage = Coverage(processes=1, allocations=0, guarded=0, backend="none")
    return json_format.to_json(Report((finding,) if finding else (), coverage))


def facts_to_json(facts: AddressFacts) -> str:
    report = json.loads(finding_to_json(_as_finding(facts).changed(memory=facts.memory)))
    document = {"version": report["version"], "address": hex(facts.address), "state": _state(facts)}
    document |= {name: report["findings"][0][name] for name in _FACTS}
    return json.dumps(document, indent=2) + "\n"
