"""Which flags are live: some later instruction may read them as they are now."""

from collections.abc import Iterable, Iterator

from iced_x86 import Decoder

from redzone.inserted.body import Body
from redzone.inserted.image import Segment
from redzone.inserted.instructions import (
    ALL_FLAGS,
    BRANCH,
    CALL,
    INDIRECT_JUMP,
    JUMP,
    KERNEL,
    NEXT,
    ODD,
    RETURN,
    UNKNOWN_READER,
    flags_read_by,
    flags_set_by,
    flow_of,
)

_FARTHEST_LOOK = 200  # instructions


class LiveAt(dict[int, int]):
    """By address, for code outside the function in hand. It looks no further than a return."""

    def __init__(self, code: Segment) -> None:
        self._code, self._decoder = code, Decoder(64, code.data)

    def __missing__(self, address: int) -> int:
        live, paths, seen = 0, [(address, ALL_FLAGS)], set()
        while paths:
            path = at, unset = paths.pop()
            if path in seen:
                continue
            seen.add(path)
            if len(seen) > _FARTHEST_LOOK or not self._code.start <= at < self._code.end:
                live |= UNKNOWN_READER
                continue
            self._decoder.position, self._decoder.ip = at - self._code.start, at
            instruction = self._decoder.decode()
            flow = flow_of(instruction)
            # A jump through a global leads to another module, by the calling convention.
            is_lost = flow == INDIRECT_JUMP and not instruction.is_ip_rel_memory_operand
            live |= UNKNOWN_READER if flow == ODD or is_lost else unset & flags_read_by(instruction)
            if unset := unset & ~flags_set_by(instruction):
                if target := instruction.near_branch_target:
                    if flow == CALL and target in self:
                        live |= (unset | UNKNOWN_READER) & self[target]
                    else:
                        paths.append((target, unset))
                if flow in (NEXT, BRANCH, CALL, KERNEL):
                    paths.append((instruction.next_ip, unset))
        self[address] = live
        return live


def live_flags(
    body: Body, outside: LiveAt, far_cases: Iterable[int], gives_flags: bool
) -> list[int]:
    """Before each instruction. `far_cases` are where its tables lead, in other functions."""
    on_leaving = ALL_FLAGS if gives_flags else 0
    at_indirect_jump = on_leaving
    for address in far_cases:
        at_indirect_jump |= outside[address]
    live = [0] * body.size + [outside[body.end] | on_leaving if body.runs_on else 0]
    inner, outer, all_facts = body.inner_targets, body.outer_targets, body.facts
    looped_to = [target for number, target in inner.items() if target <= number]
    looped_to += body.indirect_targets
    assumed = [0] * len(looped_to)
    while True:
        now = live[-1]
        for number in range(body.size - 1, -1, -1):
            facts = all_facts[number]
            if flow := facts.flow:
                if flow <= JUMP:
                    if number in inner:
                        there = live[inner[number]]
                    else:
                        there = outside[outer[number]] | on_leaving
                    now = there if flow == JUMP else now | there
                elif flow == CALL:  # Hand-written code may count on the callee to keep them.
                    now |= outside[outer[number]] if number in outer else 0
                elif flow == RETURN:
                    now = on_leaving
                elif flow == INDIRECT_JUMP:
                    now = at_indirect_jump
            live[number] = now = now & facts.keeps | facts.reads
        found = [live[target] for target in looped_to]
        if found == assumed:
            return live
        assumed = found
        for target in body.indirect_targets:
            at_indirect_jump |= live[target]


def flag_givers(body: Body, live: list[int], gives_flags: bool) -> Iterator[int]:
    """The code that must return with its flags as they are, for this function's sake.

    No calling convention has that, but hand-written code does it.
    """
    for number, target in body.outer_targets.items():
        if live[number + 1] & ALL_FLAGS if body.flows[number] == CALL else gives_flags:
            yield target
    if gives_flags and body.runs_on:
        yield body.end


def flag_givers_of_unknown(body: Body, outside: LiveAt, gives_flags: bool) -> Iterator[int]:
    """The same, for code whose flow of control could not be followed."""
    for number, facts in enumerate(body.facts):
        if facts.distance_bytes:
            after = body.start + body.offsets[number + 1]
            if gives_flags or (facts.flow == CALL and outside[after] & ALL_FLAGS):
                yield body.start + body.target_offset(number)
