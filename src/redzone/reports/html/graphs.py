"""Cycles of blocks or locks, and chains of blocks: nodes that each have an arrow to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from redzone.frames.function_names import short_name
from redzone.frames.ownership import blamed_frame
from redzone.model import Finding, Growth, Held, Kind, Stack, Step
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
    steps = _steps(finding)
    if len(steps) < 2:
        return []
    nodes = list((_waits if finding.kind is Kind.DEADLOCK else _orders)(finding, steps))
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
    return brief_place(blamed_frame(stack) or stack.frames[0])


def _steps(finding: Finding) -> list[Step]:
    """As far as anything is known of them."""
    stacks = finding.stacks
    return list(takewhile(lambda step: step.held in stacks or step.wanted in stacks, finding.steps))


def _stacks_of(finding: Finding, step: Step) -> tuple[Stack | None, Stack | None]:
    return finding.stacks.get(step.held or ""), finding.stacks.get(step.wanted or "")


def _thread(stack: Stack | None) -> str:
    return thread_name(stack.thread) if stack and stack.thread else "a thread"


def _mode(stack: Stack | None) -> str:
    return mode_words(stack.role if stack else None)


def _lock_node(step: Step, held: Stack | None, arrow: str, detail: str, stack: str | None) -> Node:
    name = (held and held.role and held.role.subject) or "a lock"
    return Node("lock", name, f"taken at {_where(held)}", step.held, arrow, detail, stack)


def _orders(finding: Finding, steps: list[Step]) -> Iterator[Node]:
    for step in steps:
        held, wanted = _stacks_of(finding, step)
        arrow = f"then {_thread(wanted or held)} took{_mode(wanted)}"
        yield _lock_node(step, held, arrow, f"at {_where(wanted)}", step.wanted)


def _waits(finding: Finding, steps: list[Step]) -> Iterator[Node]:
    for step, following in zip(steps, [*steps[1:], steps[0]], strict=True):
        held, wanted = _stacks_of(finding, step)
        if held:
            yield _lock_node(step, held, f"held{_mode(held)} by", "", step.held)
        if wanted is None:
            yield Node("thread", _thread(held), "is gone, and cannot release it")
            continue
        awaits = f"awaits{_mode(wanted)}" if following.held else "awaits the end of"
        where = f"waits at {_where(wanted)}"
        yield Node("thread", _thread(wanted), where, step.wanted, awaits, "", step.wanted)
