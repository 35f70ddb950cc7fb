"""Writes the copies of a run of functions, with their checks and the stubs that those jump to."""

import struct
from itertools import accumulate

from redzone.abi.inserted import (
    KEEPING_BYTES,
    KEEPING_HIT_AT,
    STUB_BYTES,
    STUB_CALL_AT,
    STUB_JUMP_AT,
    TRAP_BYTE,
    AreaHead,
    Stretch,
)
from redzone.inserted.body import Body
from redzone.inserted.checks import Check
from redzone.inserted.instructions import BRANCH
from redzone.inserted.probes import BELOW_RED_ZONE, JUMP

_BRANCHES = [bytes([0x0F, 0x80 | condition, 0, 0, 0, 0]) for condition in range(16)]
_TRAPS = [bytes([TRAP_BYTE]) * count for count in range(STUB_BYTES)]
_ALIGNMENT = 16
_STUB_START = BELOW_RED_ZONE + b"\xe8"
_STUB_JUMP_END = STUB_JUMP_AT + len(JUMP)
_TO_SLOW_PATH = b"\xff\x25".ljust(STUB_BYTES, b"\0")  # jmp [the area's first word]
_SLOW_PATH_LINK = -STUB_BYTES + 2
_stub = struct.Struct("<6siBixI12s").pack
set_distance = struct.Struct("<i").pack_into
_get_distance = struct.Struct("<i").unpack_from
_ORIGINAL, _CHECK, _KEEPING_CHECK, _, _END, _ = map(int, Stretch)


def _spoiler(address: int) -> bytes:
    """Sets the flags to something that depends on the stack pointer and the address."""
    noise = address * 0x9E3779B1 >> 11
    return b"\x39\xe4" if noise & 0x300 == 0 else bytes([0x40, 0x80, 0xFC, noise & 0xFF])


def _replacements(body: Body) -> tuple[list[bytes], list[int]]:
    """What each instruction becomes, and which of them change their size."""
    codes, flows, facts = body.codes, body.flows, body.facts
    pieces = codes.copy()
    for number in body.inner_targets.keys() | body.outer_targets.keys() - body.staying:
        if flows[number] == BRANCH:
            pieces[number] = _BRANCHES[codes[number][-1 - facts[number].distance_bytes] & 15]
        else:
            pieces[number] = JUMP
    for number in body.staying:
        pieces[number] = JUMP
    turns = body.staying.union(body.turns)
    return pieces, [number for number in turns if len(pieces[number]) != len(codes[number])]


class Copies:
    """Offsets count from the start of `code`, and the originals' from `text_start`.

    The stubs grow downwards from there, out of the way of the code that runs.
    """

    def __init__(self, text_start: int, spoils_dead_flags: bool) -> None:
        self._text_start, self._spoils = text_start, spoils_dead_flags
        self.code = bytearray()
        self.stubs = bytearray()
        self._stubs = [_TO_SLOW_PATH]
        self.positions: list[int] = []  # three numbers for each abi.inserted.Position
        self.entered_at: dict[int, int] = {}  # by the address of each way in
        # Where a 32-bit distance lies, and the address that it must lead to, or to its copy.
        self.links_to_module: list[tuple[int, int]] = []
        self.links_to_copies: list[tuple[int, int]] = []
        self.links_to_head = [(_SLOW_PATH_LINK, AreaHead.slow_path.offset)]

    def add(self, body: Body, live: list[int], checks: dict[int, list[Check]]) -> None:
        pieces, resized = _replacements(body)
        spoilers = {}
        if self._spoils:
            dead = (number for number in range(body.size) if not live[number])
            spoilers = {number: _spoiler(body.start + body.offsets[number]) for number in dead}
        for number, spoiler in spoilers.items():
            pieces[number] = spoiler + pieces[number]
        for number, listed in checks.items():
            for check in reversed(listed):
                operand = check.operand
                keeps_flags = live[number] and operand.probes
                part = operand.check_that_keeps_flags if keeps_flags else operand.check
                pieces[number] = part + pieces[number]

        code = self.code
        code += _TRAPS[-len(code) % _ALIGNMENT]
        starts = list(accumulate(map(len, pieces), initial=len(code)))
        code += b"".join(pieces)
        self._link(body, starts)
        if body.falls_through:
            code += JUMP
            self.links_to_module.append((len(code) - 4, body.end))

        first, offsets, positions = body.start - self._text_start, body.offsets, self.positions
        for number in sorted({0, *checks, *spoilers, *[each + 1 for each in resized]}):
            at, original = starts[number], first + offsets[number]
            for check in checks.get(number, ()):
                at = self._add_stub(
                    check, first + offsets[check.instruction], at, original, live[number]
                )
            if number in spoilers:
                positions += at, original, _CHECK | len(spoilers[number]) << 16
            elif number not in checks:
                positions += at, original, _ORIGINAL
        positions += len(code), first + len(body.data), _END
        code.append(TRAP_BYTE)

    def _link(self, body: Body, starts: list[int]) -> None:
        code, staying, offsets, start = self.code, body.staying, body.offsets, body.start
        for number, target in body.inner_targets.items():
            end = starts[number + 1]
            set_distance(code, end - 4, starts[target] - end)
        self.links_to_copies += [
            (starts[number + 1] - 4, target)
            for number, target in body.outer_targets.items()
            if number not in staying
        ]
        self.links_to_module += [(starts[n + 1] - 4, start + offsets[n]) for n in staying]
        for number in [n for n, each in enumerate(body.facts) if each.rip_field]:
            if number not in staying:
                at, original = body.facts[number].rip_field, body.codes[number]
                target = start + offsets[number] + at + 4 + _get_distance(original, at)[0]
                self.links_to_module.append((starts[number + 1] - len(original) + at, target))
        self.entered_at.update({start + offsets[number]: starts[number] for number in body.ways})

    def _add_stub(self, check: Check, guilty: int, at: int, original: int, live: int) -> int:
        """For the check at `at`. Returns where that ends."""
        operand, code = check.operand, self.code
        stub = -STUB_BYTES * (len(self._stubs) + 1)
        if live and operand.probes:
            end = at + len(operand.check_that_keeps_flags)
            for each in range(at, end, KEEPING_BYTES):
                self.positions += each, original, _KEEPING_CHECK | KEEPING_BYTES << 16
                jump_end = each + KEEPING_HIT_AT + 1 + len(JUMP)
                set_distance(code, jump_end - 4, stub + STUB_CALL_AT - jump_end)
        else:
            end = at + len(operand.check)
            self.positions += at, original, _CHECK | end - at << 16
            for jump_end in operand.jump_ends:
                set_distance(code, at + jump_end - 4, stub - at - jump_end)
        to_slow_path, back = -STUB_BYTES - stub - STUB_JUMP_AT, end - stub - _STUB_JUMP_END
        described = operand.described[check.use]
        self._stubs.append(_stub(_STUB_START, to_slow_path, JUMP[0], back, guilty, described))
        return end

    def finish(self) -> None:
        self.code += _TRAPS[-len(self.code) % STUB_BYTES]
        self.stubs, self._stubs = bytearray().join(reversed(self._stubs)), []
