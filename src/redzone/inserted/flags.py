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
    ODD,
    RETURN,
    facts_of,
)
from redzone.inserted.ways import Ways

_MOST_PATHS = 5000


class LiveAt(dict[int, int]):
    """By address, for code outside the function in hand. It looks no further than a return.

    The complement of a function's number stands for wherever its indirect jumps may lead.
    """

    def __init__(self, code: Segment, ways: Ways) -> None:
        self._code, self._ways, self._decoder = code, ways, Decoder(64, code.data)

    def __missing__(self, address: int) -> int:
        live, paths, seen = 0, [(address, ALL_FLAGS)], set[tuple[int, int]]()
        while paths:
            path = at, unset = paths.pop()
            if at in self or at < 0 <= address:
                live |= self[at] & unset
            elif path not in seen:
                seen.add(path)
                if at < 0:
                    paths += ((case, unset) for case in self._ways.cases(~at))
                elif len(seen) > _MOST_PATHS or not self._code.start <= at < self._code.end:
                    live |= unset
                else:
                    live |= self._read_until_a_turn(at, unset, paths)
        self[address] = live
        return live

    def _read_until_a_turn(self, address: int, unset: int, paths: list[tuple[int, int]]) -> int:
        """Adds to `paths` where the flags that are still `unset` go from there."""
        data, decoder, live = self._code.data, self._decoder, 0
        decoder.position = at = address - self._code.start
        decoder.ip = address
        for instruction in decoder:
            facts = facts_of(data[at : (at := at + instruction.len)])
            live |= unset & facts.reads
            if not (unset := unset & facts.keeps):
                break
            if flow := facts.flow:
                if facts.distance_bytes:
                    paths.append((instruction.near_branch_target, unset))
                if flow in (BRANCH, CALL, KERNEL):
                    paths.append((instruction.next_ip, unset))
                if flow == INDIRECT_JUMP:
                    paths += ((~number, unset) for number in self._ways.holders([instruction.ip]))
                return live | unset if flow == ODD else live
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
        if live[number + 1] if body.flows[number] == CALL else gives_flags:
            yield target
    if gives_flags and body.runs_on:
        yield body.end


def flag_givers_of_unknown(body: Body, outside: LiveAt, gives_flags: bool) -> Iterator[int]:
    """The same, for code whose flow of control could not be followed."""
    for number, target in body.direct_targets():
        after = body.start + body.offsets[number + 1]
        if gives_flags or (body.flows[number] == CALL and outside[after]):
            yield target
