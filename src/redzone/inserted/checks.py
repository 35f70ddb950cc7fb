"""Which accesses of a function need a check, and before which instruction it goes."""

from itertools import compress

from redzone.abi.inserted import Use
from redzone.inserted.body import Body
from redzone.inserted.instructions import BRANCH, RBP, RSP
from redzone.inserted.probes import Operand

_SET_FRAME_POINTER = {b"\x48\x89\xe5", b"\x48\x8b\xec"}
_FRAME_POINTER_CHANGES = _SET_FRAME_POINTER | {b"\x5d", b"\xc9"}  # pop rbp, leave
_STACK_REGISTERS = 1 << RSP | 1 << RBP
_READ_BEFORE_WRITE = int(Use.READ_BEFORE_WRITE)


class Check:
    __slots__ = ("instruction", "operand", "use")

    def __init__(self, instruction: int, operand: Operand, use: int) -> None:
        self.instruction, self.operand, self.use = instruction, operand, use


def frame_pointer_bit(body: Body) -> int:
    """0 unless rbp is the frame pointer throughout."""
    if _SET_FRAME_POINTER.isdisjoint(body.codes[:32]):
        return 0
    changes = compress(body.codes, [each.writes >> RBP & 1 for each in body.facts])
    return 1 << RBP if _FRAME_POINTER_CHANGES.issuperset(changes) else 0


def earlier_place(
    body: Body, live: list[int], labels: set[int], number: int, registers: int
) -> int:
    """A little earlier, the flags may be dead. The address and the frame must be the same there."""
    place, needed = number, registers | _STACK_REGISTERS
    while live[place]:
        if place in labels or body.flows[place - 1] or body.facts[place - 1].writes & needed:
            return number
        place -= 1
    return place


def place_checks(body: Body, live: list[int]) -> dict[int, list[Check]]:
    """By the instruction that they go before."""
    labels = body.labels()
    checks: dict[int, list[Check]] = {}
    frame = frame_pointer_bit(body)
    # Along the only path to here: what has been checked, its registers, and those that point at
    # a global or a local.
    passed: dict[Operand, Check] = {}
    watched = outside_heap = 0
    for number, facts in enumerate(body.facts):
        if watched and number in labels:
            passed, watched, outside_heap = {}, 0, 0
        for operand, use in facts.accesses:
            if outside_heap & operand.stays_with_base or frame & operand.base_bit:
                continue
            if earlier := passed.get(operand):
                if earlier.use or not use:
                    continue
                # An aligned read may reach past a block, and a write may not.
                if BRANCH not in body.flows[earlier.instruction : number]:
                    earlier.use = _READ_BEFORE_WRITE
                    continue
            check, place = Check(number, operand, use), number
            if operand.probes:
                passed[operand] = check
                watched |= operand.registers
                if live[number]:
                    place = earlier_place(body, live, labels, number, operand.registers)
            checks.setdefault(place, []).append(check)
        if changed := facts.writes & watched:
            passed = {key: each for key, each in passed.items() if not key.registers & changed}
            watched, outside_heap = watched ^ changed, outside_heap & ~changed
        if facts.aims:
            watched, outside_heap = watched | facts.aims, outside_heap | facts.aims
    return checks
