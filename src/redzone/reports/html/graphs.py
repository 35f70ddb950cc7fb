"""Cycles of blocks or locks, and chains of blocks: nodes that each have an arrow to the next."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Finding, Growth, Held, Kind, Stack
from redzone.reports.leak_lines import links_left_out
from redzone.wording import brief_place, counted, thread_name

MOST_NODES = 8
_ROLE = r"(?P<lock>.+) (taken second|taken|awaited)(?P<mode> for \w+)?"


@dataclass(frozen=True)
class Node:
    shape: str  # "block", "lock", "thread", "root", or "gap" for those left out
    title: str
    detail: str = ""
    stack: str | None = None  # the name of the stack that a click on the node shows
    arrow: str = ""
    arrow_detail: str = ""
    arrow_stack: str | None = None


def ring(finding: Finding) -> list[Node]:
    """Empty if the finding has no cycle."""
    if finding.cycle:
        rest = len(finding.cycle) - (MOST_NODES - 1)
        if rest <= 1:
            return _block_nodes(finding.cycle)
        return [*_block_nodes(finding.cycle[:-rest]), Node("gap", counted(rest, "more block"))]
    steps = list(_steps(finding))
    if len(steps) < 2:
        return []
    nodes = list(_waits(steps) if finding.kind is Kind.DEADLOCK else _orders(steps))
    if len(nodes) > MOST_NODES:  # The runtime, too, keeps only the start of a very long cycle.
        return [*nodes[: MOST_NODES - 1], Node("gap", "more locks")]
    return nodes


def chain(growth: Growth) -> list[Node]:
    """From the root to one of the site's blocks."""
    nodes = [Node("root", growth.root)]
    if growth.links_left_out:
        nodes.append(Node("gap", links_left_out(growth)))
    last = Node("block", "one of these", f"from {_where(growth.site.allocated)}", "allocated")
    return [*nodes, *_block_nodes(growth.chain), last]


def _block_nodes(blocks: Sequence[Held]) -> list[Node]:
    return [
        Node(
            "block",
            short_name(held.type) if held.type else f"block at {held.address:#x}",
            f"{counted(held.size, 'byte')} from {_where(held.allocated)}",
            f"block_{number}",
            arrow=f"pointer at offset {held.offset:,}",
        )
        for number, held in enumerate(blocks, 1)
    ]


def _where(stack: Stack | None) -> str:
    if stack is None or not stack.frames:
        return "an unknown place"
    return brief_place(users_frame(stack.frames) or stack.frames[0])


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


def _lock_node(step: _Step) -> Node:
    name = _role(step.held, "lock") or "a lock"
    return Node("lock", name, f"taken at {_where(step.held)}", step.held_name)


def _orders(steps: list[_Step]) -> Iterator[Node]:
    for step in steps:
        yield replace(
            _lock_node(step),
            arrow=f"then {step.thread} took{_role(step.wanted, 'mode')}",
            arrow_detail=f"at {_where(step.wanted)}",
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
        where = f"waits at {_where(step.wanted)}"
        yield Node("thread", step.thread, where, step.wanted_name, awaits, "", step.wanted_name)
