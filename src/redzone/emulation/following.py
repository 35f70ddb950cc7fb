"""Proves that a value decides something: with another in its place, the thread would act otherwise.

Compiled code may compare, mask or copy unset bytes before it knows whether it needs them. But what
a correct program then does is the same whatever they hold, so any other value is a fair test.

It is not fair to change one load alone while the thread holds something that it has made of the
same bytes, as in `x ^= (x ^ bit) & mask`. There the earlier load's test is the one that counts.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from iced_x86 import FlowControl

from redzone.emulation.machine import RAX, RBP, RBX, RDX, Machine, Store
from redzone.emulation.program import Program

# A plain copy is watched where it is loaded, so it is followed only to tell where it came from.
_STEPS_FOR_COPIES = 200
_STEPS_AFTER_PARTING = 500
_MOST_VALUES = 11
_MOST_GAPS = 3
_LIVE_AFTER_RETURN = (RAX, RDX, RBX, RBP, 12, 13, 14, 15)
_NEAR_FILL = 32
_WORD_BITS = 64


class Role(Enum):
    BRANCH = auto()
    JUMP = auto()  # of a switch, or through a pointer
    ADDRESS = auto()
    ARGUMENT = auto()
    SEARCHED = auto()  # by a string routine
    SENT = auto()


class Position(NamedTuple):
    pc: int
    return_addresses: tuple[int, ...]
    frames_left: int


class Use(NamedTuple):
    role: Role
    position: Position
    callee: str | None = None


class Proof(NamedTuple):
    use: Use
    needed: Sequence[int]  # those of the load's bytes that hold the fill, and had to change
    is_cancelled: bool = False  # the use does not change if an earlier load changes too

    @property
    def deciding(self) -> range:
        """Those by which it is known to be unset."""
        first, last = self.needed[0], self.needed[-1]
        is_run = len(self.needed) >= 3 and len(self.needed) == last - first + 1
        return range(first, (last if is_run else first) + 1)


class _Passage(NamedTuple):
    """A later load has read something else, because the one that was followed did."""

    changed_bits: int
    harmless_steps: float  # that followed it

    def covers(self, needed: Sequence[int], steps: int) -> bool:
        return steps <= self.harmless_steps and all(
            self.changed_bits >> 8 * each & 0xFF for each in needed
        )


# By the instruction, and its load's address, size and real value.
Passages = dict[tuple[int, ...], _Passage]


class _Deed(NamedTuple):
    """What can be seen from outside a function: a call, or a store."""

    what: tuple[object, ...]
    store: Store = Store(0, 0, 0)
    maker: int | None = None  # the instruction that made the stored value since the paths parted


def _position(machine: Machine) -> Position:
    return Position(machine.pc, machine.return_addresses, machine.frames_left)


def _is_plain_copy(real: Store, other: Store, fill: int) -> bool:
    pairs = zip(*(each.value.to_bytes(each.size) for each in (real, other)), strict=True)
    return all(ours in (theirs, fill) for ours, theirs in pairs)


def _deeds(program: Program, machine: Machine) -> Iterator[_Deed]:
    makers: dict[int | None, int] = {}
    for _ in range(_STEPS_AFTER_PARTING):
        pc, before = machine.pc, machine.registers.copy()
        step = program.step_at(pc)
        goes_on = step.take(machine)
        if step.is_call and (goes_on or step.callee):
            yield _Deed((step.callee or machine.pc, machine.arguments))
        elif store := machine.stored:
            is_move = step.moved_register is not None
            yield _Deed(store[:2], store, makers.get(step.moved_register) if is_move else pc)
        if not goes_on:
            return
        if before != machine.registers:
            makers.update((n, pc) for n, old in enumerate(before) if old != machine.registers[n])


class _Pair:
    """The thread as it is, and as it would be with another value, in step."""

    def __init__(self, program: Program, real: Machine, other: Machine, fill: int) -> None:
        self._program, self._real, self._other, self._fill = program, real, other, fill
        self._derived: set[int] = set()  # addresses whose contents differ, but not as plain copies
        self._has_copies = False
        self.gaps: list[int] = []  # what the value lacked to equal something it was compared with
        self.steps = 0
        self._later_loads: dict[tuple[int, ...], tuple[int, int]] = {}

    def passages(self, most_steps: int) -> Passages:
        """After it has found no use."""
        end = most_steps if self.steps == most_steps else math.inf
        return {key: _Passage(bits, end - at) for key, (bits, at) in self._later_loads.items()}

    def first_use(self, load: int, steps: int) -> Use | None:
        real, other, has_loaded, choice = self._real, self._other, False, None
        for number in range(steps):
            position, step = _position(real), self._program.step_at(real.pc)
            goes_on, self.steps = step.take(real) & step.take(other), number + 1
            if real.condition != other.condition and real.pc == other.pc:
                choice = choice or Use(Role.BRANCH, position)
            if real.address != other.address:
                is_jump = step.flow == FlowControl.INDIRECT_BRANCH
                return choice or Use(Role.JUMP if is_jump else Role.ADDRESS, position)
            if real.arguments != other.arguments:
                return choice or Use(
                    Role.ARGUMENT if step.callee else Role.ADDRESS, position, step.callee
                )
            if not goes_on:
                return None
            if real.pc != other.pc:
                if real.condition is None:
                    return choice or Use(Role.JUMP, position)
                return (choice or Use(Role.BRANCH, position)) if self._act_otherwise() else None
            self._note_differences()
            if has_loaded and real.loaded and other.loaded and real.loaded != other.loaded:
                changed = real.loaded[2] ^ other.loaded[2]
                self._later_loads.setdefault((position.pc, *real.loaded), (changed, number))
            has_loaded |= position.pc == load
            if has_loaded and self._are_alike(real.frames_left > position.frames_left, number):
                return None
        return None

    def _note_differences(self) -> None:
        real, other = self._real, self._other
        if real.compared and other.compared and real.compared != other.compared:
            a, b = real.compared
            self.gaps.append(b - a if a != other.compared[0] else a - b)
        self._has_copies |= real.pushed != other.pushed  # It may be an argument.
        if real.stored and other.stored:
            if real.stored == other.stored:
                self._derived.discard(real.stored.address)
            elif _is_plain_copy(real.stored, other.stored, self._fill):
                self._has_copies = True
            else:
                self._derived.add(real.stored.address)

    def _are_alike(self, has_returned: bool, steps: int) -> bool:
        real, other = self._real, self._other
        if self._derived or (self._has_copies and steps < _STEPS_FOR_COPIES):
            return False
        if has_returned:
            return real.vectors[:2] == other.vectors[:2] and all(
                real.registers[each] == other.registers[each] for each in _LIVE_AFTER_RETURN
            )
        return (real.registers, real.vectors, real.masks, real.flags) == (
            other.registers,
            other.vectors,
            other.masks,
            other.flags,
        )

    def _act_otherwise(self) -> bool:
        """After a branch that they took differently. Their paths may well meet again."""
        deeds = (_deeds(self._program, each) for each in (self._real, self._other))
        for ours, theirs in zip(*deeds, strict=False):
            if ours.what != theirs.what:
                return True
            # A register that neither path has set may hold anything, and be stored as padding.
            is_chosen = ours.maker and theirs.maker and ours.maker != theirs.maker
            if is_chosen and not _is_plain_copy(ours.store, theirs.store, self._fill):
                return True
        return False


class Follower:
    """For the load at `load`, of `size` bytes at `address`. `start` gives a fresh machine."""

    def __init__(
        self,
        program: Program,
        start: Callable[[], Machine],
        load: int,
        address: int,
        size: int,
        fill: int,
    ) -> None:
        self._program, self._start, self._load = program, start, load
        self._address, self._size, self._fill = address, size, fill
        self._real = bytes(start().read(address, size))

    def _pair(self, value: bytes) -> _Pair:
        other = self._start()
        other.write(self._address, value)
        return _Pair(self._program, self._start(), other, self._fill)

    def _changeable(self) -> list[bool]:
        """The bytes that hold the fill, and the lowest of a count that began with it."""
        real = self._real
        is_count = self._size >= 4 and set(real[1:]) == {self._fill}
        is_count &= abs(real[0] - self._fill) <= _NEAR_FILL
        return [is_count or each == self._fill for each in real]

    def prove(self, steps: int, passages: Passages) -> Proof | None:
        """`passages` is what the tests of earlier loads have left for those of later ones."""
        changeable, number = self._changeable(), int.from_bytes(self._real, "little")
        passage = passages.pop((self._load, self._address, self._size, number), None)
        numbers, tried = [~number, 0], {self._real}
        later: Passages = {}
        for wanted in numbers:
            whole = (wanted % (1 << 8 * self._size)).to_bytes(self._size, "little")
            value = bytes(
                pair[may] for *pair, may in zip(self._real, whole, changeable, strict=True)
            )
            if value in tried or len(tried) > _MOST_VALUES:
                continue
            tried.add(value)
            pair = self._pair(value)
            use = pair.first_use(self._load, steps)
            if use and (needed := self._needed(value, steps)):
                return Proof(use, needed, bool(passage and passage.covers(needed, pair.steps)))
            if not use:
                later = pair.passages(steps) | later
            if pair.gaps:  # This one has every flag set, and is a NaN.
                numbers.append(-1)
            # The value may be the upper half of what was loaded.
            shifts = range(0, 8 * self._size, _WORD_BITS // 2)
            gaps = (gap + beside for beside in (0, 1, -1) for gap in pair.gaps[:_MOST_GAPS])
            numbers += (number + (gap << by) for gap in gaps for by in shifts)
        # The values that were tried need not be those that tell for a load of another width.
        passages.update((key, each) for key, each in later.items() if key[2] == self._size)
        return None

    def _needed(self, value: bytes, steps: int) -> list[int]:
        """A set byte may hold the fill by chance, beside padding. So only these may be trusted."""
        for at in range(self._size):
            fewer = value[:at] + self._real[at : at + 1] + value[at + 1 :]
            if fewer not in (value, self._real) and self._pair(fewer).first_use(self._load, steps):
                value = fewer
        changed = [at for at in range(self._size) if value[at] != self._real[at]]
        return [at for at in changed if self._real[at] == self._fill]
