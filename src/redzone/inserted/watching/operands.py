"""The code of a watch or a fill, in the shape that emitting expects of a check."""

import struct
from functools import cache, cached_property

from redzone.abi.inserted import FILL_PUSH_BYTES, NO_REGISTER, Use
from redzone.abi.unset import FILLS, Watched
from redzone.inserted.instructions import RSP
from redzone.inserted.probes import (
    ACCESS,
    JUMP,
    Operand,
    comparison,
    comparison_that_keeps_flags,
)

RED_ZONE = 128
_WORD = 8
_PUSH_FILL = b"\xff\x35".ljust(FILL_PUSH_BYTES, b"\0")  # push qword [the area's fill]
_RAISE_STACK_POINTER = b"\x48\x8d\xa4\x24"  # lea rsp, [rsp + ...]


class Load(Operand):
    """With no base, the displacement is a global's address."""

    def __init__(
        self, base: int, index: int, shift: int, displacement: int, size: int, watched: Watched
    ) -> None:
        self.registers = sum({1 << each for each in (base, index) if each != NO_REGISTER})
        self.is_global = base == NO_REGISTER
        # A count that began unset keeps the fill in its top byte. No aligned pointer starts so.
        self.probed = displacement + (size - 1 if watched == Watched.LOAD else 0)
        self.probes = [(base, index, shift, 0 if self.is_global else self.probed)]
        self.check = comparison(self.probes[0], FILLS[0])
        self.jump_ends = [len(self.check)]
        self._access = displacement, size, base, index, shift, Use.WATCH, watched, 0
        self.describe_from(0)

    def describe_from(self, origin: int) -> None:
        self.described = [ACCESS.pack(self._access[0] - origin, *self._access[1:])]

    @cached_property
    def check_that_keeps_flags(self) -> bytes:
        base, index, shift, displacement = self.probes[0]
        displacement += RED_ZONE + _WORD if base == RSP else 0  # It has moved the stack pointer.
        return comparison_that_keeps_flags((base, index, shift, displacement), FILLS[0])


class Errand(Operand):
    """For the slow path, whatever memory holds."""

    def __init__(
        self, use: Use, watched: Watched, base: int, index: int, other: int, displacement: int = 0
    ) -> None:
        self.probes, self.check, self.jump_ends = [], JUMP, [len(JUMP)]
        self.described = [ACCESS.pack(displacement, 0, base, index, 0, use, watched, other)]


class Pushes(Operand):
    """Fills so many bytes below the stack pointer. It takes no register, and keeps the flags."""

    def __init__(self, size: int) -> None:
        self.count = -(-size // _WORD)
        self.probes = []
        back = _RAISE_STACK_POINTER + struct.pack("<i", self.count * _WORD)
        self.check = _PUSH_FILL * self.count + back


load_for, errand_for, pushes_for = cache(Load), cache(Errand), cache(Pushes)
