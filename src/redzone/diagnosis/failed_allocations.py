"""Ties what went wrong to the allocation that --fail-allocations refused before it."""

from dataclasses import replace

from redzone.diagnosis.evidence import Evidence
from redzone.model import Finding, Stack
from redzone.wording import sized


def _latest(evidence: Evidence) -> Stack:
    failure = evidence.target.failed_allocation
    stack = evidence.recorded_stack(failure.stack, failure.thread)
    return replace(stack, role=f"{sized(failure.size)} allocation was made to fail, asked for")


def with_latest(evidence: Evidence, finding: Finding) -> Finding:
    if not evidence.target.failed_allocation.stack:
        return finding
    return finding.changed(
        stacks={**finding.stacks, "failed_allocation": _latest(evidence)},
        hints=(*finding.hints, "this came after an allocation failed: check how that is handled"),
    )
