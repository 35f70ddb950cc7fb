"""Decodes the memory operands of one instruction."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Operands(NamedTuple):
    pointers: Sequence[int] = ()  # the values of the registers that its addresses are made from
    ranges: Sequence[range] = ()  # the bytes that it uses, where those are certain
    is_call: bool = False  # or a jump, through a pointer


def _range(address: int, size: int) -> range:
    return range(address % 2**64, address % 2**64 + size)


def of_x86(code: bytes, pc: int, registers: Sequence[int]) -> Operands:
    from iced_x86 import (
        Decoder,
        FlowControl,
        InstructionInfoFactory,
        MemorySizeExt,
        OpAccess,
        Register,
        RegisterExt,
    )

    def value(register: Any) -> int:
        whole = registers[RegisterExt.number(RegisterExt.full_register(register))]
        return whole & (1 << 8 * RegisterExt.size(register)) - 1

    instruction = Decoder(64, code, ip=pc).decode()
    is_call = instruction.flow_control in (FlowControl.INDIRECT_CALL, FlowControl.INDIRECT_BRANCH)
    target = instruction.op0_register
    pointers = [value(target)] if is_call and RegisterExt.is_gpr(target) else []
    ranges: list[range] = []
    for used in InstructionInfoFactory().info(instruction).used_memory():
        if is_call and used.access == OpAccess.WRITE:  # That is its return address.
            continue
        base, index = (
            value(each) if RegisterExt.is_gpr(each) else None for each in (used.base, used.index)
        )
        pointers += [each for each in (base, index) if each is not None]
        # A segment's base, a vector of indices and a mask are not among the registers.
        if not (
            used.segment in (Register.FS, Register.GS) or used.vsib_size or instruction.op_mask
        ):
            address = (base or 0) + (index or 0) * used.scale + used.displacement
            ranges.append(_range(address, MemorySizeExt.size(used.memory_size)))
    return Operands(pointers, ranges, is_call)


def of_aarch64(code: bytes, registers: Sequence[int]) -> Operands:
    """Ranges are known for the loads and stores of one register or a pair. The last is sp."""
    word = int.from_bytes(code[:4], "little")

    def bits(low: int, count: int) -> int:
        return word >> low & (1 << count) - 1

    base = registers[bits(5, 5)]  # the same field in every load and store
    is_vector, width = bits(26, 1), bits(30, 2)
    if bits(27, 3) == 0b101 and not bits(25, 1):  # a pair
        size = 4 << (width if is_vector else width >> 1)
        offset = 0 if bits(23, 2) == 0b01 else _signed(bits(15, 7), 7) * size
        return Operands([base], [_range(base + offset, 2 * size)])
    if bits(27, 3) != 0b111 or bits(25, 1):
        return Operands([base])
    size = 16 if is_vector and bits(23, 1) else 1 << width
    if bits(24, 1):  # a scaled offset
        offset = bits(10, 12) * size
    elif not bits(21, 1):  # an unscaled one, which may be added afterwards
        offset = 0 if bits(10, 2) == 0b01 else _signed(bits(12, 9), 9)
    elif bits(10, 2) == 0b10:  # an index, in all of a register or half
        length = 64 if bits(13, 1) else 32
        index = 0 if bits(16, 5) == 31 else registers[bits(16, 5)] % 2**length
        offset = (_signed(index, length) if bits(15, 1) else index) * (size if bits(12, 1) else 1)
    else:  # an atomic operation
        offset = 0
    return Operands([base], [_range(base + offset, size)])


def _signed(value: int, length: int) -> int:
    return value - (value >> length - 1 << length)
