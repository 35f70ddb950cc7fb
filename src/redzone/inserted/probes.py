"""The code that checks one memory operand. Each distinct operand is encoded once."""

import struct
from functools import cache, cached_property

from iced_x86 import Code, Encoder, Instruction, MemoryOperand, Register

from redzone.abi.inserted import NO_REGISTER, Extent, Use
from redzone.abi.process import REDZONE_BYTE

JUMP = b"\xe9\0\0\0\0"
BELOW_RED_ZONE = b"\x48\x8d\x64\x24\x80"  # lea rsp, [rsp - 128]
_BACK_TO_RED_ZONE = b"\x48\x8d\xa4\x24\x80\0\0\0"
_JUMP_IF_EQUAL = b"\x0f\x84\0\0\0\0"
_LONGEST_LOAD = 9
# No two blocks are closer, so an access cannot cover a redzone without covering a probe.
_LEAST_REDZONE = 16
_WIDEST_PROBED = 64
_WORD = 8
ACCESS = struct.Struct("<iHBBBBBB")  # abi.inserted.CheckedAccess, after its first field
_encoder = Encoder(64)

_Byte = tuple[int, int, int, int]  # base, index, scale shift, displacement


def _encoded(instruction: Instruction) -> bytes:
    _encoder.encode(instruction, 0)
    return _encoder.take_buffer()


def _memory(base: int, index: int, shift: int, displacement: int) -> MemoryOperand:
    if base == NO_REGISTER:  # Its distance is set later.
        return MemoryOperand(Register.RIP, displ_size=4)
    indexed = Register.NONE if index == NO_REGISTER else Register.RAX + index
    return MemoryOperand(Register.RAX + base, indexed, 1 << shift, displacement, bool(displacement))  # type: ignore[arg-type]


@cache
def comparison(byte: _Byte, value: int = REDZONE_BYTE) -> bytes:
    compare = Instruction.create_mem_u32(Code.CMP_RM8_IMM8, _memory(*byte), value)
    return _encoded(compare) + _JUMP_IF_EQUAL


def comparison_that_keeps_flags(byte: _Byte, value: int = REDZONE_BYTE) -> bytes:
    load = Instruction.create_reg_mem(Code.MOVZX_R32_RM8, Register.ECX, _memory(*byte))
    return b"".join(
        (
            BELOW_RED_ZONE + b"\x51",  # push rcx
            _encoded(load).ljust(_LONGEST_LOAD, b"\x90"),
            b"\x8d\x89" + struct.pack("<i", -value),  # lea ecx, [rcx - value]
            b"\xe3\x02\xeb\x06",  # jrcxz hit; jmp miss
            b"\x59" + JUMP,  # hit: pop rcx; jmp into the stub
            b"\x59" + _BACK_TO_RED_ZONE,  # miss: pop rcx
        )
    )


def _probed(base: int, index: int, shift: int, displacement: int, size: int) -> list[_Byte]:
    # To cross a block's start, a member or an element would need a misaligned pointer before it.
    is_member = displacement >= 0 and (shift or (displacement and index == NO_REGISTER))
    firsts = () if is_member and size <= _WORD else range(0, size - 1, _LEAST_REDZONE)
    return [(base, index, shift, displacement + offset) for offset in (*firsts, size - 1)]


class Operand:
    """Memory that may be in the heap. Registers are numbered as instructions number them."""

    def __init__(
        self,
        base: int,
        index: int,
        shift: int,
        displacement: int,
        size: int,
        extent: int,
        mask: int,
    ) -> None:
        self.base_bit = 1 << base
        self.registers = self.base_bit | (0 if index == NO_REGISTER else 1 << index)
        # The base's bit, unless the index could lead to another object.
        self.stays_with_base = self.base_bit if index == NO_REGISTER or shift else 0
        is_probed = (
            extent == Extent.WHOLE and size <= _WIDEST_PROBED and displacement + size < 2**31
        )
        # With none, the slow path is always asked.
        self.probes = _probed(base, index, shift, displacement, size) if is_probed else []
        self.check, self.jump_ends = b"", []
        for part in map(comparison, self.probes) if is_probed else [JUMP]:
            self.check += part
            self.jump_ends.append(len(self.check))
        self.described = [
            ACCESS.pack(displacement, size, base, index, shift, use, extent, mask)
            for use in range(Use.WATCH)
        ]

    @cached_property
    def check_that_keeps_flags(self) -> bytes:
        return b"".join(map(comparison_that_keeps_flags, self.probes))


operand_for = cache(Operand)
