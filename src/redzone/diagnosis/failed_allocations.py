"""Ties what went wrong to the allocation that --fail-allocations refused before it."""

from redzone.diagnosis.evidence import Evidence
from redzone.model import Action, Finding, Stack


def _latest(evidence: Evidence) -> Stack:
    failure = evidence.target.failed_allocation
    stack = evidence.recorded_stack(failure.stack, failure.thread)
    return stack.where(Action.MADE_TO_FAIL, size=failure.size)


def with_latest(evidence: Evidence, finding: Finding) -> Finding:
    if not evidence.target.failed_allocation.stack:
        return finding
    return finding.changed(
        stacks={**finding.stacks, "failed_allocation": _latest(evidence)},
        hints=(*finding.hints, "this came after an allocation failed: check how that is handled"),
    )
