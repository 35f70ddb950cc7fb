"""Writes the copies of a run of functions, with their checks and the stubs that those jump to."""

import struct
from functools import cache
from itertools import accumulate, compress, count
from operator import attrgetter

from iced_x86 import Code, Encoder, Instruction, MemoryOperand, Register

from redzone.abi.inserted import (
    KEEPING_BYTES,
    KEEPING_HIT_AT,
    NO_REGISTER,
    STUB_BYTES,
    STUB_CALL_AT,
    STUB_JUMP_AT,
    TRAP_BYTE,
    Stretch,
)
from redzone.abi.process import REDZONE_BYTE
from redzone.inserted.body import Body
from redzone.inserted.checks import Check, Probe
from redzone.inserted.instructions import BRANCH

_JUMP = b"\xe9\0\0\0\0"
_JUMP_IF_EQUAL = b"\x0f\x84\0\0\0\0"
_BRANCHES = [bytes([0x0F, 0x80 | condition, 0, 0, 0, 0]) for condition in range(16)]
_BELOW_RED_ZONE = b"\x48\x8d\x64\x24\x80"  # lea rsp, [rsp - 128]
_BACK_TO_RED_ZONE = b"\x48\x8d\xa4\x24\x80\0\0\0"
_LONGEST_LOAD = 9
_ALIGNMENT = 16
_STUB = struct.Struct("<6siBixIiHBBBBBB")
_set_distance = struct.Struct("<i").pack_into
_get_distance = struct.Struct("<i").unpack_from
_rip_field = attrgetter("rip_field")
_ORIGINAL, _CHECK, _KEEPING_CHECK, _END, _STUBS = map(int, Stretch)
_encoder = Encoder(64)


def _encoded(instruction: Instruction) -> bytes:
    _encoder.encode(instruction, 0)
    return _encoder.take_buffer()


def _memory(probe: Probe) -> MemoryOperand:
    base, index, shift, displacement = probe
    indexed = Register.NONE if index == NO_REGISTER else Register.RAX + index
    return MemoryOperand(Register.RAX + base, indexed, 1 << shift, displacement, bool(displacement))  # type: ignore[arg-type]


@cache
def _comparison(probe: Probe) -> bytes:
    compare = Instruction.create_mem_u32(Code.CMP_RM8_IMM8, _memory(probe), REDZONE_BYTE)
    return _encoded(compare) + _JUMP_IF_EQUAL


@cache
def _comparison_that_keeps_flags(probe: Probe) -> bytes:
    load = Instruction.create_reg_mem(Code.MOVZX_R32_RM8, Register.ECX, _memory(probe))
    return b"".join(
        (
            _BELOW_RED_ZONE + b"\x51",  # push rcx
            _encoded(load).ljust(_LONGEST_LOAD, b"\x90"),
            b"\x8d\x89" + struct.pack("<i", -REDZONE_BYTE),  # lea ecx, [rcx - REDZONE_BYTE]
            b"\xe3\x02\xeb\x06",  # jrcxz hit; jmp miss
            b"\x59" + _JUMP,  # hit: pop rcx; jmp into the stub
            b"\x59" + _BACK_TO_RED_ZONE,  # miss: pop rcx
        )
    )


def _spoiler(address: int) -> bytes:
    """Sets the flags to something that depends on the stack pointer and the address."""
    noise = address * 0x9E3779B1 >> 11
    return b"\x39\xe4" if noise & 0x300 == 0 else bytes([0x40, 0x80, 0xFC, noise & 0xFF])


class Copies:
    """Offsets count from the start of `code`, and the originals' from `text_start`."""

    def __init__(self, text_start: int, spoils_dead_flags: bool) -> None:
        self._text_start, self._spoils = text_start, spoils_dead_flags
        self.code = bytearray()
        self.positions: list[int] = []  # three numbers for each abi.inserted.Position
        self.entered_at: dict[int, int] = {}  # by the address of each way in
        # Where a 32-bit distance lies, and the address that it must lead to, or to its copy.
        self.links_to_module: list[tuple[int, int]] = []
        self.links_to_copies: list[tuple[int, int]] = []
        self.slow_path_link = 0
        self._stubs = bytearray()
        self._stub_sources: list[tuple[int, int]] = []  # a distance's end, and its place in a stub
        self._stub_returns: list[int] = []

    def add(self, body: Body, live: list[int], checks: dict[int, list[Check]]) -> None:
        pieces = self._replacements(body)
        resized = [
            n for n in body.staying.union(body.turns) if len(pieces[n]) != len(body.codes[n])
        ]
        prefixes = {
            number: [self._check_code(each, live[number]) for each in listed]
            for number, listed in checks.items()
        }
        spoilers = {}
        if self._spoils:
            dead = (number for number in range(body.size) if not live[number])
            spoilers = {number: _spoiler(body.start + body.offsets[number]) for number in dead}
        for number, spoiler in spoilers.items():
            pieces[number] = spoiler + pieces[number]
        for number, parts in prefixes.items():
            pieces[number] = b"".join(parts) + pieces[number]

        code = self.code
        code += bytes([TRAP_BYTE]) * (-len(code) % _ALIGNMENT)
        starts = list(accumulate(map(len, pieces), initial=len(code)))
        code += b"".join(pieces)
        self._link(body, starts)
        first = body.start - self._text_start
        marks = [(starts[0], first, _ORIGINAL)]
        marks += [(starts[n + 1], first + body.offsets[n + 1], _ORIGINAL) for n in resized]
        for number, spoiler in spoilers.items():
            at = starts[number] + sum(map(len, prefixes.get(number, ())))
            marks.append((at, first + body.offsets[number], _CHECK | len(spoiler) << 16))
        for number, parts in prefixes.items():
            at, original = starts[number], first + body.offsets[number]
            for check, part in zip(checks[number], parts, strict=True):
                if live[number] and check.probes:
                    for each in range(at, at + len(part), KEEPING_BYTES):
                        marks.append((each, original, _KEEPING_CHECK | KEEPING_BYTES << 16))
                        end = each + KEEPING_HIT_AT + 1 + len(_JUMP)
                        self._stub_sources.append((end, len(self._stubs) + STUB_CALL_AT))
                else:
                    marks.append((at, original, _CHECK | len(part) << 16))
                    end = at
                    for probe in check.probes[:-1]:
                        end += len(_comparison(probe))
                        self._stub_sources.append((end, len(self._stubs)))
                    self._stub_sources.append((at + len(part), len(self._stubs)))
                at += len(part)
                self._add_stub(check, first + body.offsets[check.instruction], at)
        if body.falls_through:
            code += _JUMP
            self.links_to_module.append((len(code) - 4, body.end))
        marks.sort()
        marks.append((len(code), first + len(body.data), _END))
        code.append(TRAP_BYTE)
        for mark in marks:
            self.positions += mark

    @staticmethod
    def _check_code(check: Check, live: int) -> bytes:
        make = _comparison_that_keeps_flags if live else _comparison
        return b"".join(map(make, check.probes)) or _JUMP

    @staticmethod
    def _replacements(body: Body) -> list[bytes]:
        pieces = body.codes.copy()
        for number in (*body.inner_targets, *body.outer_targets):
            if body.flows[number] == BRANCH:
                opcode = pieces[number][-1 - body.facts[number].distance_bytes]
                pieces[number] = _BRANCHES[opcode & 15]
            else:
                pieces[number] = _JUMP
        for number in body.staying:
            pieces[number] = _JUMP
        return pieces

    def _link(self, body: Body, starts: list[int]) -> None:
        code, staying, offsets, start = self.code, body.staying, body.offsets, body.start
        for number, target in body.inner_targets.items():
            end = starts[number + 1]
            _set_distance(code, end - 4, starts[target] - end)
        self.links_to_copies += [
            (starts[number + 1] - 4, target)
            for number, target in body.outer_targets.items()
            if number not in staying
        ]
        self.links_to_module += [(starts[n + 1] - 4, start + offsets[n]) for n in staying]
        for number in compress(count(), map(_rip_field, body.facts)):
            if number not in staying:
                at, original = body.facts[number].rip_field, body.codes[number]
                target = start + offsets[number] + at + 4 + _get_distance(original, at)[0]
                self.links_to_module.append((starts[number + 1] - len(original) + at, target))
        for number in body.ways:
            self.entered_at[start + offsets[number]] = starts[number]

    def _add_stub(self, check: Check, instruction: int, returns_to: int) -> None:
        base, index, shift, displacement, size, _, extent, mask = check.operand
        to_first = -STUB_BYTES - len(self._stubs) - STUB_JUMP_AT
        self._stubs += _STUB.pack(
            _BELOW_RED_ZONE + b"\xe8",
            to_first,
            _JUMP[0],
            0,
            instruction,
            displacement,
            size,
            base,
            index,
            shift,
            check.use,
            extent,
            mask,
        )
        self._stub_returns.append(returns_to)

    def finish(self, text_end: int) -> None:
        """The stubs go last, out of the way of the code that runs."""
        code = self.code
        code += bytes([TRAP_BYTE]) * (-len(code) % STUB_BYTES)
        self.positions += len(code), text_end - self._text_start, _STUBS
        self.slow_path_link = len(code) + 2
        code += b"\xff\x25".ljust(STUB_BYTES, b"\0")  # jmp [the area's first word]
        first = len(code)
        code += self._stubs
        for end, place in self._stub_sources:
            _set_distance(code, end - 4, first + place - end)
        for end, back in zip(count(first + STUB_JUMP_AT + 5, STUB_BYTES), self._stub_returns):
            _set_distance(code, end - 4, back - end)
        self._stubs, self._stub_sources, self._stub_returns = bytearray(), [], []
