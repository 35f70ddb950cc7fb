"""Rewrites the original text, so that each way into a function leads to its copy.

A door is a 5-byte jump, or a 2-byte jump to an island that holds one. Calls keep their bytes, and
so does code that has nothing to check before it leaves the function or reaches a call.
"""

from collections.abc import Container

from redzone.abi.inserted import TRAP_BYTE
from redzone.inserted.body import Body
from redzone.inserted.instructions import BRANCH

_LONG, _SHORT = 5, 2
_FREE_LONG, _FREE_SHORT = bytes(_LONG), bytes(_SHORT)
_TAKEN = b"\1"


class Text:
    """A run of functions. Offsets count from `start`."""

    def __init__(self, start: int, data: bytes) -> None:
        self.start, self.data = start, bytearray(data)
        self._taken = bytearray(_TAKEN * len(data))
        # Where a 32-bit distance lies, and the address whose copy it must lead to.
        self.doors: list[tuple[int, int]] = []
        self.calls: list[tuple[int, int]] = []  # The same, if there is a copy.

    def open_doors(self, body: Body, checked: Container[int], padding: int) -> int:
        """`padding` follows the function, unused. Returns how many instructions lose checks.

        Those add to the function's ways.
        """
        origin, size = body.start - self.start, len(body.data) + padding
        data, offsets = self.data, body.offsets
        ways, given_up = body.ways, set[int]()
        while True:
            kept, entered = _what_stays(body, ways, checked, given_up)
            earlier = max(origin - 128, 0)
            taken = self._taken[earlier:origin] + bytes(size)
            lead = origin - earlier
            for first, end in kept:
                taken[lead + first : lead + end] = _TAKEN * (end - first)
            doors, shut_out = _fit(taken, [(lead + offsets[each], each) for each in entered])
            if not shut_out:
                break
            for number in shut_out:
                _give_up(body, number, ways, given_up)

        self._taken[earlier : origin + size] = taken
        data[origin : origin + size] = bytes([TRAP_BYTE]) * size
        for first, end in kept:
            data[origin + first : origin + end] = body.data[first:end]
        for number, at in doors:
            door, jump = origin + offsets[number], earlier + at
            if jump != door:
                data[door : door + _SHORT] = 0xEB, (jump - door - _SHORT) % 256
            data[jump] = 0xE9
            self.doors.append((jump + 1, body.start + offsets[number]))
        # A call need not go through its callee's door.
        for number, target in body.outer_targets.items():
            if number in body.staying and body.facts[number].distance_bytes == 4:
                self.calls.append((origin + offsets[number + 1] - 4, target))
        return len(given_up)


def _what_stays(
    body: Body, ways: set[int], checked: Container[int], given_up: set[int]
) -> tuple[list[tuple[int, int]], list[int]]:
    """The offsets of the runs that keep their bytes, and the ways that need doors, last first."""
    flows, staying, size, offsets = body.flows, body.staying, body.size, body.offsets
    kept, entered = [(offsets[each], offsets[each + 1]) for each in staying | given_up], []
    for way in sorted(ways - given_up, reverse=True):
        last = way
        while last < size and not flows[last] and last not in checked and last not in staying:
            last += 1
        if last == size:
            kept.append((offsets[way], offsets[last]))
        elif last in checked or (
            last not in staying and (flows[last] == BRANCH or last in body.inner_targets)
        ):
            entered.append(way)
        else:
            kept.append((offsets[way], offsets[last + 1]))
    return kept, entered


def _fit(taken: bytearray, ways: list[tuple[int, int]]) -> tuple[list[tuple[int, int]], list[int]]:
    """Returns each way with the place of its long jump, and those for which there is no room."""
    doors, short, shut_out = [], [], []
    for at, number in ways:
        if taken.startswith(_FREE_LONG, at):
            taken[at : at + _LONG] = _TAKEN * _LONG
            doors.append((number, at))
        elif taken.startswith(_FREE_SHORT, at):
            taken[at : at + _SHORT] = _TAKEN * _SHORT
            short.append((at, number))
        else:
            taken[at] = 1
            shut_out.append(number)
    for at, number in reversed(short):
        island = taken.find(_FREE_LONG, max(at + _SHORT - 128, 0), at + _SHORT + 127 + _LONG)
        if island < 0:
            shut_out.append(number)
        else:
            taken[island : island + _LONG] = _TAKEN * _LONG
            doors.append((number, island))
    return doors, shut_out


def _give_up(body: Body, number: int, ways: set[int], given_up: set[int]) -> None:
    """One instruction runs in place, unchecked. What comes after it may have room for a door."""
    given_up.add(number)
    ways.update(body.successors(number))
