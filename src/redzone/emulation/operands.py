"""Turns an instruction's operands into functions that read and write them."""

from collections.abc import Callable
from typing import NamedTuple

from iced_x86 import Instruction, MemorySizeExt, OpKind, Register, RegisterExt

from redzone.emulation.machine import WORD_MASK, Machine, StuckError

_HIGH_BYTES = (Register.AH, Register.CH, Register.DH, Register.BH)
VECTOR_BITS = 128


class Operand(NamedTuple):
    """What is written must fit in `bits`."""

    read: Callable[[Machine], int]
    write: Callable[[Machine, int], None]
    bits: int


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def general_number(register: int) -> int | None:
    is_general = Register.AL <= register <= Register.R15
    return RegisterExt.full_register(register) - Register.RAX if is_general else None  # type: ignore[arg-type]


def _vector(number: int) -> Operand:
    def write(machine: Machine, value: int) -> None:
        machine.vectors[number] = value

    return Operand(lambda machine: machine.vectors[number], write, VECTOR_BITS)


def mask_register(register: int) -> Operand:
    def read(machine: Machine) -> int:
        if register not in machine.masks:
            raise StuckError
        return machine.masks[register]

    return Operand(read, lambda machine, value: machine.masks.update({register: value}), 64)


def general(number: int, bits: int, shift: int = 0) -> Operand:
    mask = (1 << bits) - 1
    kept = ~(mask << shift) if bits < 32 else 0

    def write(machine: Machine, value: int) -> None:
        machine.registers[number] = machine.registers[number] & kept | value << shift

    return Operand(lambda machine: machine.registers[number] >> shift & mask, write, bits)


def _register(register: int) -> Operand:
    if Register.XMM0 <= register <= Register.XMM15:
        return _vector(register - Register.XMM0)
    if Register.K0 <= register <= Register.K7:
        return mask_register(register)
    number = general_number(register)
    if number is None:
        raise StuckError
    return general(number, 8 * RegisterExt.size(register), 8 * (register in _HIGH_BYTES))  # type: ignore[arg-type]


def address_of(instruction: Instruction) -> Callable[[Machine], int]:
    displacement, scale = instruction.memory_displacement, instruction.memory_index_scale
    if instruction.is_ip_rel_memory_operand:
        return lambda _: displacement
    parts = (instruction.memory_base, instruction.memory_index)
    if instruction.memory_segment == Register.GS or any(
        each and not Register.RAX <= each <= Register.R15 for each in parts
    ):
        raise StuckError
    base, index = map(general_number, parts)
    is_thread_local = instruction.memory_segment == Register.FS

    def address(machine: Machine) -> int:
        total = displacement + (machine.thread_pointer if is_thread_local else 0)
        total += 0 if base is None else machine.registers[base]
        return total + (0 if index is None else machine.registers[index] * scale) & WORD_MASK

    return address


def _memory(instruction: Instruction) -> Operand:
    address, size = address_of(instruction), MemorySizeExt.size(instruction.memory_size)

    def read(machine: Machine) -> int:
        machine.address = address(machine)
        return machine.load(machine.address, size)

    def write(machine: Machine, value: int) -> None:
        machine.address = address(machine)
        machine.store(machine.address, size, value)

    return Operand(read, write, 8 * size)


def constant(value: int, bits: int) -> Operand:
    return Operand(lambda _: value, lambda *_: None, bits)


def operands_of(instruction: Instruction) -> list[Operand]:
    """A constant is as wide as the first operand."""
    operands: list[Operand] = []
    for number in range(instruction.op_count):
        kind, bits = instruction.op_kind(number), operands[0].bits if operands else 64
        if kind == OpKind.REGISTER:
            operands.append(_register(instruction.op_register(number)))
        elif kind == OpKind.MEMORY:
            operands.append(_memory(instruction))
        elif kind == OpKind.NEAR_BRANCH64:
            operands.append(constant(instruction.near_branch_target, 64))
        elif OpKind.IMMEDIATE8 <= kind <= OpKind.IMMEDIATE32TO64:
            operands.append(constant(instruction.immediate(number) & (1 << bits) - 1, bits))
        else:
            raise StuckError
    return operands
