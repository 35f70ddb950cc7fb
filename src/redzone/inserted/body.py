"""One function's instructions, and whether it can be copied with certainty."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, compress, count, pairwise

from iced_x86 import Decoder

from redzone.inserted.instructions import (
    BRANCH,
    CALL,
    INDIRECT_JUMP,
    JUMP,
    KERNEL,
    NEXT,
    ODD,
    RETURN,
    facts_of,
)
from redzone.inserted.survey import Surveyed

_PADDING = (b"\x90", b"\x0f\x1f", b"\xcc")
_PADDING_PREFIXES = b"\x66\x2e"
# Unoptimised code has an unreachable jump now and then. More are the cases of an unknown table.
_MOST_ORPHANS = 2


def is_padding(code: bytes) -> bool:
    return code.lstrip(_PADDING_PREFIXES).startswith(_PADDING)


@cache
def is_all_padding(gap: bytes) -> bool:
    return all(is_padding(gap[each.ip : each.next_ip]) for each in Decoder(64, gap))


class Body:
    """Instructions are known by their number. The end counts as one more."""

    def __init__(self, start: int, data: bytes, surveyed: Surveyed) -> None:
        self._lengths, self._targets = surveyed.lengths, surveyed.targets
        self.start, self.end, self.data = start, start + len(data), data
        self.offsets = list(accumulate(self._lengths, initial=0))
        self.codes = [data[begin:end] for begin, end in pairwise(self.offsets)]
        self.facts = list(map(facts_of, self.codes))
        self.flows = bytes([each.flow for each in self.facts])
        self.size = len(self._lengths)
        self.turns = list(compress(count(), self.flows))  # those that do not simply go on
        # The rest is for `follow`.
        self.inner_targets: dict[int, int] = {}
        self.outer_targets: dict[int, int] = {}  # addresses
        self.staying: set[int] = set()  # they run at their original addresses
        self.ways: set[int] = set()  # control comes to their original addresses
        self.indirect_targets: list[int] = []

    @property
    def falls_through(self) -> bool:
        return self.flows[-1] in (NEXT, BRANCH, CALL, KERNEL)

    @property
    def runs_on(self) -> bool:
        """Into the next function. A call or a trap that comes last never returns."""
        return self.flows[-1] in (NEXT, BRANCH)

    @property
    def may_return(self) -> bool:
        leaves = any(self.flows[number] != CALL for number in self.outer_targets)
        return RETURN in self.flows or leaves or self.runs_on

    def direct_targets(self) -> Iterator[tuple[int, int]]:
        """Each direct call or jump, with the address that it leads to."""
        facts = self.facts
        direct = [number for number in self.turns if facts[number].distance_bytes]
        return zip(direct, self._targets, strict=False)

    def labels(self) -> set[int]:
        """Those that are reached in some other way than from the one before."""
        return self.ways.union(self.inner_targets.values(), [0])

    def successors(self, number: int) -> list[int]:
        """Those inside the function."""
        goes_on = self.flows[number] not in (JUMP, INDIRECT_JUMP, RETURN) and number + 1 < self.size
        following = [number + 1] if goes_on else []
        target = self.inner_targets.get(number)
        return following if target is None else [*following, target]

    def follow(self, ways: list[int], indirect: set[int], breakpoints: list[int]) -> bool:
        """Works out the flow of control, given addresses. False if that is uncertain."""
        start, end, flows = self.start, self.end, self.flows
        if ODD in flows:
            return False
        numbers = dict(zip(accumulate(self._lengths, initial=start), count()))
        self.ways = {numbers[address] for address in ways}
        self.indirect_targets = [numbers[address] for address in indirect.intersection(ways)]
        for number, target in self.direct_targets():
            if not start <= target < end or (flows[number] == CALL and target == start):
                self.outer_targets[number] = target
            elif flows[number] == CALL or target not in numbers:
                return False
            else:
                self.inner_targets[number] = numbers[target]
        self.staying = {number for number in self.turns if flows[number] == CALL}
        self.ways.update([number + 1 for number in self.staying])
        if KERNEL in flows:
            for number in (each for each in self.turns if flows[each] == KERNEL):
                # The instruction before tells a signal's handler which system call it was.
                is_plain_before = number > 0 and flows[number - 1] == NEXT
                self._keep_in_place(*range(number - is_plain_before, number + 1))
        if not numbers.keys() >= set(breakpoints):
            return False
        self._keep_in_place(*(numbers[address] for address in breakpoints))
        self.ways.discard(self.size)
        # A split stack's allocator returns past the `ret` that follows the call to it.
        may_have_orphans = INDIRECT_JUMP in flows or bytes([CALL, RETURN]) in flows
        return not may_have_orphans or self._adopt_orphans() or INDIRECT_JUMP not in flows

    def _keep_in_place(self, *numbers: int) -> None:
        for number in numbers:
            self.staying.add(number)
            self.ways.update(self.successors(number))

    def _adopt_orphans(self) -> bool:
        """Code that nothing is known to reach may be where an indirect jump goes."""
        reached = self.ways.union(self.inner_targets.values())
        orphans = []
        for number in self.turns:
            if self.flows[number] in (JUMP, INDIRECT_JUMP, RETURN):
                number += 1
                while (
                    number not in reached and number < self.size and is_padding(self.codes[number])
                ):
                    number += 1
                if number not in reached and number < self.size:
                    orphans.append(number)
        self.ways.update(orphans)
        self.indirect_targets += orphans
        return len(orphans) <= _MOST_ORPHANS

    def computes_a_target(self) -> bool:
        """Whether an indirect jump's target comes from arithmetic just before it."""
        for number in self.turns:
            register = self.facts[number].jump_register
            while register and number and not self.flows[number - 1]:
                number -= 1
                if self.facts[number].writes & register:
                    if not self.facts[number].loads:
                        return True
                    break
        return False
