"""Recovers the facts for which the first reports of version 1 have only words.

This is the only code that reads redzone's own sentences. They are those of the files, so they stay
as they are when today's wording changes.
"""

import re

from redzone.model import Action, Finding, Kind, Stack, Step
from redzone.results import Report

_PLAIN_ROLES = (
    *("opened", "closed", "mapped", "unmapped", "loaded", "unloaded"),
    *("created", "released", "thrown", "rethrown"),
)
_LOCK_ROLE = r"(?s)(.+) (taken second|taken|awaited)(?: for (reading|writing))?"
_FAILURE_ROLE = r"an? (\d[\d,]{0,25})-byte allocation was made to fail, asked for"
_LOST_MODULE = (
    r"(?s)(.*) (?:has been rebuilt since it was loaded|cannot be read any more),"
    r" so its frames have no names"
)
_EMPTY_REPORT = "the run that wrote it checked nothing"


def upgraded(report: Report) -> Report:
    unchecked = tuple(
        each._replace(is_report=each.reason == _EMPTY_REPORT) for each in report.coverage.unchecked
    )
    return report._replace(
        findings=tuple(map(_finding, report.findings)),
        coverage=report.coverage._replace(unchecked=unchecked),
    )


def _finding(finding: Finding) -> Finding:
    lost = (re.fullmatch(_LOST_MODULE, hint) for hint in finding.hints)
    return finding.changed(
        stacks={name: _stack(stack) for name, stack in finding.stacks.items()},
        steps=_steps(finding),
        lost_modules=tuple(match[1] for match in lost if match),
    )


def _stack(stack: Stack) -> Stack:
    words = (stack.role and stack.role.subject) or ""
    if words in _PLAIN_ROLES:
        return stack.where(Action(words))
    if words == "could go no further":
        return stack.where(Action.TERMINATED)
    if match := re.fullmatch(_LOCK_ROLE, words):
        return stack.where(Action(match[2].replace(" ", "-")), subject=match[1], mode=match[3])
    if match := re.fullmatch(_FAILURE_ROLE, words):
        return stack.where(Action.MADE_TO_FAIL, size=int(match[1].replace(",", "")))
    return stack


def _steps(finding: Finding) -> tuple[Step, ...]:
    """They were told by the names of their stacks."""
    if finding.kind not in (Kind.DEADLOCK, Kind.LOCK_ORDER_INVERSION):
        return ()
    matches = (re.fullmatch(r"(?:held|wanted)_(\d\d?)", name) for name in finding.stacks)
    last = max((int(match[1]) for match in matches if match), default=1)
    names = [("held", "error"), *((f"held_{at}", f"wanted_{at}") for at in range(2, last + 1))]
    return tuple(
        Step(*(name if name in finding.stacks else None for name in pair)) for pair in names
    )
