"""Which accesses of a function need a check, and before which instruction it goes."""

from functools import cache
from typing import NamedTuple

from redzone.abi.inserted import NO_REGISTER, Extent, Use
from redzone.inserted.body import Body
from redzone.inserted.instructions import BRANCH, RBP, RSP, Operand

_SET_FRAME_POINTER = (b"\x48\x89\xe5", b"\x48\x8b\xec")
_RESTORE_FRAME_POINTER = (b"\x5d", b"\xc9")
_STACK_REGISTERS = 1 << RSP | 1 << RBP
# No two blocks are closer, so an access cannot cover a redzone without covering a probe.
_LEAST_REDZONE = 16
_WIDEST_PROBED = 64
_WORD = 8

Probe = tuple[int, int, int, int]  # a byte, by the first four fields of an Operand


class Check:
    __slots__ = ("instruction", "operand", "probes", "use")

    def __init__(self, instruction: int, operand: Operand, probes: tuple[Probe, ...]) -> None:
        self.instruction, self.operand = instruction, operand
        self.probes = probes  # with none, the slow path is always asked
        self.use = Use.WRITE if operand.is_written else Use.READ


class _Plan(NamedTuple):
    registers: int
    probes: tuple[Probe, ...]
    stays_with_base: int  # the base's bit, unless the index could lead to another object


@cache
def _plan_for(operand: Operand) -> _Plan:
    base, index, shift, displacement, size = operand[:5]
    registers = 1 << base | (0 if index == NO_REGISTER else 1 << index)
    stays_with_base = 1 << base if index == NO_REGISTER or shift else 0
    if operand.extent != Extent.WHOLE or size > _WIDEST_PROBED or displacement + size >= 2**31:
        return _Plan(registers, (), stays_with_base)
    # To cross a block's start, a member or an element would need a misaligned pointer before it.
    is_member = displacement >= 0 and (shift or (displacement and index == NO_REGISTER))
    firsts = () if is_member and size <= _WORD else range(0, size - 1, _LEAST_REDZONE)
    offsets = [*firsts, size - 1]
    probes = tuple((base, index, shift, displacement + offset) for offset in offsets)
    return _Plan(registers, probes, stays_with_base)


def _frame_pointer_bit(body: Body) -> int:
    """0 unless rbp is the frame pointer throughout."""
    if not any(each in body.data for each in _SET_FRAME_POINTER):
        return 0
    changes = (
        code for code, facts in zip(body.codes, body.facts, strict=True) if facts.writes >> RBP & 1
    )
    return 1 << RBP if set(changes) <= {*_SET_FRAME_POINTER, *_RESTORE_FRAME_POINTER} else 0


def _place(body: Body, live: list[int], labels: set[int], number: int, registers: int) -> int:
    """A little earlier, the flags may be dead. The address and the frame must be the same there."""
    place, needed = number, registers | _STACK_REGISTERS
    while live[place]:
        if place in labels or body.flows[place - 1] or body.facts[place - 1].writes & needed:
            return number
        place -= 1
    return place


def place_checks(body: Body, live: list[int]) -> dict[int, list[Check]]:
    """By the instruction that they go before, in order."""
    labels = body.ways.union(body.inner_targets.values(), [0])
    checks: dict[int, list[Check]] = {}
    frame = outside_heap = _frame_pointer_bit(body)
    # What has been checked on the only path to here, by all that tells one access from another.
    passed: dict[tuple[int, ...], Check] = {}
    registers_of_passed = last_branch = 0
    for number, facts in enumerate(body.facts):
        if number in labels:
            passed, registers_of_passed, outside_heap = {}, 0, frame
        for operand in facts.operands:
            registers, probes, stays_with_base = _plan_for(operand)
            if outside_heap & stays_with_base or frame >> operand.base & 1:
                continue
            earlier = passed.get(operand[:5]) if probes else None
            if earlier and (earlier.use or not operand.is_written):
                continue
            # An aligned read may reach past a block, and a write may not.
            if earlier and earlier.instruction >= last_branch:
                earlier.use = Use.READ_BEFORE_WRITE
                continue
            check, place = Check(number, operand, probes), number
            if probes:
                passed[operand[:5]] = check
                registers_of_passed |= registers
                if live[number]:
                    place = _place(body, live, labels, number, registers)
            checks.setdefault(place, []).append(check)
        if writes := facts.writes:
            outside_heap = outside_heap & ~writes | facts.aims | frame
            if writes & registers_of_passed:
                passed = {
                    key: check
                    for key, check in passed.items()
                    if not (1 << key[0] | 1 << key[1]) & writes
                }
                registers_of_passed &= ~writes
        if facts.flow == BRANCH:
            last_branch = number
    return checks
