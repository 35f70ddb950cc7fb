"""Where a function's new stack frame is filled. Only bytes that surely hold nothing are."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from iced_x86 import Mnemonic

from redzone.abi.inserted import NO_REGISTER, Use
from redzone.abi.unset import Watched
from redzone.inserted.body import Body
from redzone.inserted.checks import Check, frame_pointer_bit
from redzone.inserted.instructions import CALL, RBP, RSP
from redzone.inserted.watching.effects import Effects
from redzone.inserted.watching.operands import RED_ZONE, errand_for, pushes_for

_WORD = 8
_MOST_PUSHED_BYTES = 256  # The slow path is quicker at more.
_LOOK_BACK = 8
_RAX = 0
_FAKE_FRAME_MAKER = re.compile(r"__asan_stack_malloc_(?:always_)?(\d+)")
_SMALLEST_FAKE_FRAME = 64


def _reach_below(effects: Sequence[Effects], register: int) -> int:
    places = (each.place for each in effects if each.place and each.place.base == register)
    return max((-each.displacement for each in places), default=0)


def red_zone_reach(body: Body, effects: Sequence[Effects]) -> int:
    """How far below its first stack pointer a leaf function with no frame keeps data, or 0."""
    if (reach := _reach_below(effects, RSP)) > 0:
        return min(reach, RED_ZONE) + _WORD * sum(each.is_push for each in effects[:_LOOK_BACK])
    if CALL not in body.flows and frame_pointer_bit(body):
        reach = _reach_below(effects, RBP)
    return min(reach, RED_ZONE) + _WORD if reach > 0 else 0


def _above(number: int, size: int, below: int = 0) -> tuple[int, Check]:
    """After the instruction that has made the room."""
    operand = errand_for(Use.FILL, Watched.FRAME, RSP, NO_REGISTER, below, size)
    return number + 1, Check(number, operand, 0)


def _sized_above(number: int, register: int) -> tuple[int, Check]:
    return number + 1, Check(number, errand_for(Use.FILL, Watched.SIZED_FRAME, RSP, register, 0), 0)


def _computed_room(
    body: Body, effects: Sequence[Effects], labels: set[int], number: int
) -> tuple[int, Check] | None:
    """clang works out the new stack pointer in another register, and then moves it."""
    register, changed, found = effects[number].source, 0, None
    for earlier in range(number - 1, max(number - _LOOK_BACK, -1), -1):
        each, writes = effects[earlier], body.facts[earlier].writes
        if body.flows[earlier] or earlier + 1 in labels or writes >> RSP & 1:
            break
        if writes >> register & 1:
            if each.is_move:
                return found if each.source == RSP else None
            if each.added < 0:
                found = _above(number, -each.added)
            elif each.mnemonic == Mnemonic.SUB and each.source >= 0:
                found = None if changed >> each.source & 1 else _sized_above(number, each.source)
            elif each.mnemonic != Mnemonic.AND:
                break
        changed |= writes
    return None


def _grown_frames(
    body: Body, effects: Sequence[Effects], labels: set[int]
) -> Iterator[tuple[int, Check]]:
    """By alloca, or for an array of variable length."""
    for number, each in enumerate(effects):
        if each.target == RSP and each.source not in (-1, RSP) and number + 1 not in labels:
            if each.mnemonic == Mnemonic.SUB:
                yield _sized_above(number, each.source)
            elif each.is_move and (found := _computed_room(body, effects, labels, number)):
                yield found


def _prologue(effects: Sequence[Effects]) -> Iterator[int]:
    """Those that make room before anything can have been stored below the stack pointer."""
    aliases = {RSP}
    for number, each in enumerate(effects):
        place = each.place
        if each.target == RSP and each.added < -_WORD:
            yield number
        elif place and place.base in aliases and place.displacement < 0 and each.stores:
            return
        elif each.source == RSP or (place and place.base == RSP and each.mnemonic == Mnemonic.LEA):
            aliases.add(each.target)


def fill_fake_frames(body: Body, callees: Mapping[int, str]) -> Iterator[tuple[int, Check]]:
    """Built-in checks keep locals away from the stack. A pointer of theirs ends each such frame."""
    for number, name in callees.items():
        found = _FAKE_FRAME_MAKER.fullmatch(name)
        if found and number + 1 not in (*body.inner_targets.values(), body.size):
            size = (_SMALLEST_FAKE_FRAME << int(found[1])) - _WORD
            operand = errand_for(Use.FILL, Watched.FAKE_FRAME, _RAX, NO_REGISTER, 0, size)
            yield number + 1, Check(number, operand, 0)


def fill_frames(
    body: Body, effects: Sequence[Effects], is_only_called: Callable[[], bool]
) -> Iterator[tuple[int, Check]]:
    """Each with the instruction that it goes before."""
    labels, steps, below = body.labels(), list(_prologue(effects)), 0
    yield from (each for each in _grown_frames(body, effects, labels) if each[0] < body.size)
    if reach := red_zone_reach(body, effects):
        # The cold part of a leaf function finds data there already, and so may a loop.
        if 0 in body.inner_targets.values() or not is_only_called():
            return
        straight = min([*labels - {0}, *body.turns, body.size])
        steps, below = [each for each in steps if each < straight][:1], RED_ZONE
        if not steps:
            yield 0, Check(0, pushes_for(reach), 0)
    for number in steps:
        size = -effects[number].added
        if size + below <= _MOST_PUSHED_BYTES:
            yield number, Check(number, pushes_for(size + below), 0)
        elif number + 1 not in labels and number + 1 < body.size:
            yield _above(number, size, below)
