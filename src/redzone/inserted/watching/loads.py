"""Which loads are watched: all of up to eight bytes, but for plain copies into other objects."""

from collections.abc import Callable, Iterator, Sequence

from redzone.abi.inserted import NO_REGISTER
from redzone.abi.unset import Watched
from redzone.inserted.body import Body
from redzone.inserted.checks import Check, earlier_place, frame_pointer_bit
from redzone.inserted.instructions import RSP
from redzone.inserted.watching.effects import Effects
from redzone.inserted.watching.operands import Load, load_for

_SIZES = (1, 2, 4, 8)
_WORD = 8
_LOOK_AHEAD = 8
_LARGEST_DISPLACEMENT = 2**31 - 256
_COPIED, _IS_POINTER, _USED = range(3)


def _fate(body: Body, effects: Sequence[Effects], number: int, stack_registers: int) -> int:
    """Of the value that a move has put in a register."""
    register = body.facts[number].writes
    for later in range(number + 1, min(number + _LOOK_AHEAD, body.size)):
        each = effects[later]
        if each.addresses & register:
            return _IS_POINTER
        # A copy into a local is followed, so that the report can say where the value came from.
        is_stored = each.is_move and each.stores and not each.addresses & stack_registers
        if body.flows[later] or (each.values & register and not is_stored):
            break
        if body.facts[later].writes & register:
            return _COPIED
    return _USED


def watch_loads(
    body: Body, effects: Sequence[Effects], live: list[int], is_variable: Callable[[int], bool]
) -> Iterator[tuple[int, Check]]:
    """Each with the instruction that it goes before."""
    labels, stack_registers = body.labels(), 1 << RSP | frame_pointer_bit(body)
    for number, each in enumerate(effects):
        if not (each.loads and each.place and each.place.size in _SIZES) or each.is_push:
            continue
        base, index, shift, displacement, size = each.place
        if base == NO_REGISTER:
            displacement += body.start + body.offsets[number]
            if not is_variable(displacement):
                continue
        fate = _fate(body, effects, number, stack_registers) if each.is_move else _USED
        if fate == _COPIED or displacement > _LARGEST_DISPLACEMENT:
            continue
        # A small struct travels in one register, and either half may be the unset one.
        may_be_struct = size == _WORD and each.is_move and fate == _USED
        make = Load if base == NO_REGISTER else load_for
        for watched in (Watched.LOAD, Watched.LOW_HALF)[: 1 + may_be_struct]:
            operand = make(base, index, shift, displacement, size, watched)
            place = earlier_place(body, live, labels, number, operand.registers)
            if any(passed.stores for passed in effects[place:number]):
                place = number
            yield place, Check(number, operand, 0)
