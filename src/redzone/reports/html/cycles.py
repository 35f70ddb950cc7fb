"""Cycles of blocks and of locks, as rings in which each node has an arrow to the next."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from redzone.frames.function_names import short_name
from redzone.model import Finding, Held, Kind, Stack
from redzone.reports.leak_lines import allocation_place
from redzone.wording import counted, thread_name

MOST_BLOCKS = 9
_ROLE = r"(?P<lock>.+) (taken second|taken|awaited)(?P<mode> for \w+)?"


@dataclass(frozen=True)
class Node:
    shape: str  # "block", "lock", "thread", or "gap" for those left out
    title: str
    detail: str = ""
    stack: str | None = None  # the name of the stack that a click on the node shows
    arrow: str = ""
    arrow_detail: str = ""
    arrow_stack: str | None = None


def ring(finding: Finding) -> list[Node]:
    """Empty if the finding has no cycle."""
    if finding.cycle:
        blocks = finding.cycle[:MOST_BLOCKS]
        nodes = [block_node(held, number) for number, held in enumerate(blocks, 1)]
        if rest := len(finding.cycle) - len(blocks):
            nodes.append(Node("gap", counted(rest, "more block")))
        return nodes
    steps = list(_steps(finding))
    if len(steps) < 2:
        return []
    nodes = list(_waits(steps) if finding.kind is Kind.DEADLOCK else _orders(steps))
    awaited, first = _lock(steps[-1].wanted), _lock(steps[0].held)
    if awaited and first and awaited != first:  # Only the start of a long cycle is recorded.
        nodes.append(Node("gap", awaited, "and more locks"))
    return nodes


def block_node(held: Held, number: int) -> Node:
    return Node(
        "block",
        f"{short_name(held.type) if held.type else 'block'}, {counted(held.size, 'byte')}",
        allocation_place(held.allocated),
        f"block_{number}",
        arrow=f"pointer at offset {held.offset:,}",
    )


@dataclass(frozen=True)
class _Step:
    """A thread that has one lock and asks for the next step's. Either stack may be unknown."""

    held_name: str
    wanted_name: str
    held: Stack | None
    wanted: Stack | None

    @property
    def thread(self) -> str:
        stack = self.wanted or self.held
        return thread_name(stack.thread) if stack and stack.thread else "a thread"


def _steps(finding: Finding) -> Iterator[_Step]:
    if finding.kind not in (Kind.DEADLOCK, Kind.LOCK_ORDER_INVERSION):
        return
    for number in count(1):
        names = ("held", "error") if number == 1 else (f"held_{number}", f"wanted_{number}")
        held, wanted = map(finding.stacks.get, names)
        if not held and not wanted:
            return
        yield _Step(*names, held, wanted)


def _role(stack: Stack | None, part: str) -> str:
    match = re.fullmatch(_ROLE, stack.role or "", re.DOTALL) if stack else None
    return (match[part] or "") if match else ""


def _lock(stack: Stack | None) -> str:
    return _role(stack, "lock")


def _lock_node(step: _Step) -> Node:
    where = allocation_place(step.held) if step.held else ""
    return Node("lock", _lock(step.held) or "a lock", where, step.held_name)


def _orders(steps: list[_Step]) -> Iterator[Node]:
    for step in steps:
        yield replace(
            _lock_node(step),
            arrow=f"then {step.thread} took{_role(step.wanted, 'mode')}",
            arrow_detail=allocation_place(step.wanted) if step.wanted else "",
            arrow_stack=step.wanted_name,
        )


def _waits(steps: list[_Step]) -> Iterator[Node]:
    for step, following in zip(steps, [*steps[1:], steps[0]], strict=True):
        if step.held:
            held_by = f"held{_role(step.held, 'mode')} by"
            yield replace(_lock_node(step), arrow=held_by, arrow_stack=step.held_name)
        if step.wanted is None:
            yield Node("thread", step.thread, "is gone, and cannot release it")
            continue
        awaits = f"awaits{_role(step.wanted, 'mode')}" if following.held else "awaits the end of"
        where = allocation_place(step.wanted)
        yield Node("thread", step.thread, where, step.wanted_name, awaits, "", step.wanted_name)
