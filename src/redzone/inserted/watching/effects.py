"""What an instruction does with memory and registers, beyond what checks need to know."""

from functools import cache
from typing import NamedTuple

from iced_x86 import (
    Code,
    Decoder,
    Instruction,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
)

from redzone.abi.inserted import NO_REGISTER
from redzone.inserted.instructions import GENERAL_BITS, READING, register_number, signed

_MOVES = {Mnemonic.MOV, Mnemonic.MOVZX, Mnemonic.MOVSX, Mnemonic.MOVSXD}
_ADDS = {Code.ADD_RM64_IMM8, Code.ADD_RM64_IMM32, Code.ADD_RAX_IMM32}
_SUBTRACTS = {Code.SUB_RM64_IMM8, Code.SUB_RM64_IMM32, Code.SUB_RAX_IMM32}
_WRITING = (OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
_factory = InstructionInfoFactory()


class Place(NamedTuple):
    """With no base, the displacement is from the instruction's start."""

    base: int
    scaled: int  # the index
    scale_shift: int
    displacement: int
    size: int


class Effects:
    __slots__ = (
        "added",
        "addresses",
        "is_move",
        "is_push",
        "loads",
        "mnemonic",
        "place",
        "source",
        "stores",
        "target",
        "values",
    )

    def __init__(self, instruction: Instruction) -> None:
        kinds = [instruction.op_kind(each) for each in range(instruction.op_count)]
        info = _factory.info(instruction)
        self.mnemonic = instruction.mnemonic
        self.is_move, self.is_push = self.mnemonic in _MOVES, self.mnemonic == Mnemonic.PUSH
        self.place = _place_of(instruction) if OpKind.MEMORY in kinds else None
        access = info.op_access(kinds.index(OpKind.MEMORY)) if self.place else OpAccess.NONE
        is_stack_probe = instruction.code == Code.OR_RM64_IMM8 and not instruction.immediate(1)
        self.loads = access in (*READING, OpAccess.READ_WRITE) and not is_stack_probe
        self.stores = any(each.access in _WRITING for each in info.used_memory())
        # The whole registers that are its first two operands, or below 0.
        self.target, self.source = (
            register_number(instruction.op_register(each))
            if kinds[each : each + 1] == [OpKind.REGISTER]
            else -1
            for each in (0, 1)
        )
        self.added = 0  # to its target, as a constant
        if instruction.code in _ADDS | _SUBTRACTS:
            self.added = signed(instruction.immediate(1)) * (1 if instruction.code in _ADDS else -1)
        # A bit for each general register that it reads.
        self.addresses = GENERAL_BITS.get(instruction.memory_base, 0)
        self.values = 0
        for used in info.used_registers():
            if used.access in (*READING, OpAccess.READ_WRITE):
                self.values |= GENERAL_BITS.get(used.register, 0)


def _place_of(instruction: Instruction) -> Place | None:
    size = MemorySizeExt.size(instruction.memory_size)
    displacement = signed(instruction.memory_displacement)
    if instruction.memory_base == Register.RIP:
        return Place(NO_REGISTER, NO_REGISTER, 0, displacement, size)
    base, index = map(register_number, (instruction.memory_base, instruction.memory_index))
    is_flat = instruction.memory_segment not in (Register.FS, Register.GS)
    if min(base, index) < 0 or base == NO_REGISTER or not is_flat or instruction.op_mask:
        return None
    return Place(base, index, instruction.memory_index_scale.bit_length() - 1, displacement, size)


@cache
def effects_of(code: bytes) -> Effects:
    return Effects(Decoder(64, code).decode())
