"""Cycles of blocks or locks, and chains of blocks: nodes that each have an arrow to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Finding, Growth, Held, Kind, Stack
from redzone.reports.leak_lines import links_left_out
from redzone.reports.stack_titles import mode_words
from redzone.wording import brief_place, counted, thread_name

MOST_NODES = 8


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

    held_name: str | None
    wanted_name: str | None
    held: Stack | None
    wanted: Stack | None

    @property
    def thread(self) -> str:
        stack = self.wanted or self.held
        return thread_name(stack.thread) if stack and stack.thread else "a thread"


def _steps(finding: Finding) -> Iterator[_Step]:
    for step in finding.steps:
        held, wanted = (finding.stacks.get(name or "") for name in (step.held, step.wanted))
        if not held and not wanted:
            return
        yield _Step(step.held, step.wanted, held, wanted)


def _mode(stack: Stack | None) -> str:
    return mode_words(stack.role if stack else None)


def _lock_node(step: _Step) -> Node:
    role = step.held.role if step.held else None
    name = (role and role.subject) or "a lock"
    return Node("lock", name, f"taken at {_where(step.held)}", step.held_name)


def _orders(steps: list[_Step]) -> Iterator[Node]:
    for step in steps:
        yield replace(
            _lock_node(step),
            arrow=f"then {step.thread} took{_mode(step.wanted)}",
            arrow_detail=f"at {_where(step.wanted)}",
            arrow_stack=step.wanted_name,
        )


def _waits(steps: list[_Step]) -> Iterator[Node]:
    for step, following in zip(steps, [*steps[1:], steps[0]], strict=True):
        if step.held:
            held_by = f"held{_mode(step.held)} by"
            yield replace(_lock_node(step), arrow=held_by, arrow_stack=step.held_name)
        if step.wanted is None:
            yield Node("thread", step.thread, "is gone, and cannot release it")
            continue
        awaits = f"awaits{_mode(step.wanted)}" if following.held else "awaits the end of"
        where = f"waits at {_where(step.wanted)}"
        yield Node("thread", step.thread, where, step.wanted_name, awaits, "", step.wanted_name)
