"""What the analysis needs to know of an instruction. Each distinct one is decoded once."""

import re
from functools import cache
from typing import NamedTuple

from iced_x86 import (
    Code,
    Decoder,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    MemorySizeExt,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
    RflagsBits,
)

from redzone.abi.inserted import MASK_REGISTER_BITS, NO_REGISTER, Extent, Use
from redzone.inserted.probes import Operand, operand_for

ALL_FLAGS = 63  # the six that a comparison sets, as iced-x86 numbers them
RSP, RBP = 4, 5

# Where control goes next. Plain numbers, as the inner loops compare them.
(
    NEXT,
    BRANCH,
    JUMP,
    CALL,
    KERNEL,  # a system call or a deliberate trap: like a call, it stays at its address
    INDIRECT_JUMP,
    RETURN,
    ODD,  # its function is left alone
) = range(8)

_FLOWS = {
    FlowControl.NEXT: NEXT,
    FlowControl.CONDITIONAL_BRANCH: BRANCH,
    FlowControl.UNCONDITIONAL_BRANCH: JUMP,
    FlowControl.CALL: CALL,
    FlowControl.INDIRECT_CALL: CALL,
    FlowControl.INTERRUPT: KERNEL,
    FlowControl.EXCEPTION: KERNEL,
    FlowControl.INDIRECT_BRANCH: INDIRECT_JUMP,
    FlowControl.RETURN: RETURN,
}
_FLOW_EXCEPTIONS = {Mnemonic.SYSCALL: KERNEL, Mnemonic.HLT: RETURN, Mnemonic.INVALID: ODD}
GENERAL_BITS = {
    register: 1 << RegisterExt.full_register(register) - Register.RAX  # type: ignore[arg-type]
    for register in range(Register.AL, Register.R15 + 1)
}
_READ, _WRITE = int(Use.READ), int(Use.WRITE)
READING = (OpAccess.READ, OpAccess.COND_READ)
_SHIFTS = {
    getattr(Mnemonic, name)
    for name in ["SHL", "SAL", "SHR", "SAR", "ROL", "ROR", "RCL", "RCR", "SHLD", "SHRD"]
}
_TOUCH_NO_DATA = {Mnemonic.CLFLUSH, Mnemonic.CLFLUSHOPT, Mnemonic.CLWB}
_BIT_TESTS = {Mnemonic.BT, Mnemonic.BTC, Mnemonic.BTR, Mnemonic.BTS}
_VECTOR_MASKED = {
    Mnemonic.VMASKMOVPS,
    Mnemonic.VMASKMOVPD,
    Mnemonic.VPMASKMOVD,
    Mnemonic.VPMASKMOVQ,
}
# With any other instruction, a mask bit need not stand for the element of the same number.
_BIT_MASKED = {
    Extent.BIT_MASKED: r"VMOV([AU]P[SD]|S[SD]|DQ[AU]\d+)|VPMOV(U?S)?[WDQ][BWD]|VCVTPS2PH",
    Extent.BIT_COUNTED: r"VP?(COMPRESS|EXPAND).+",
    Extent.BIT_CHOSEN: (
        r"V(ADD|SUB|MUL|DIV|MIN|MAX|SQRT|CMP|ANDN?|X?OR|BLENDM|FN?M(ADD|SUB)\d+)[PS][SD]"
        r"|VP((ADD|SUB)(U?S)?|(MIN|MAX)[SU]|MULL|ABS|ANDN?|X?OR|TERNLOG|BLENDM)[BWDQ]"
        r"|VP(CMP(EQ|GT|U)?|TESTN?M|MOV[SZ]X[BWD])[BWDQ]"
        r"|VCVTT?(U?[DQ]Q|P[SDH])2(U?[DQ]Q|P[SD])"
    ),
}
_LOADS = {Code.MOV_R64_RM64, Code.MOV_RM64_R64, Code.POP_R64}


class _Memory(NamedTuple):
    """An operand, but for its displacement."""

    base: int
    scaled: int  # the index
    scale_shift: int
    size: int
    is_written: bool
    extent: int = Extent.WHOLE
    mask: int = 0

    def access_at(self, displacement: int) -> tuple[Operand, int]:
        base, index, shift, size, is_written, extent, mask = self
        use = _WRITE if is_written else _READ
        return operand_for(base, index, shift, displacement, size, extent, mask), use


class Facts:
    __slots__ = (
        "accesses",
        "aims",
        "distance_bytes",
        "flow",
        "jump_register",
        "keeps",
        "loads",
        "memory",
        "reads",
        "rip_field",
        "writes",
    )

    def __init__(self, flow: int, reads: int = 0, distance_bytes: int = 0) -> None:
        self.flow = flow
        self.reads = reads  # flags
        self.keeps = ALL_FLAGS  # flags that it may leave as they were
        self.distance_bytes = distance_bytes  # a direct branch ends with them
        self.rip_field = 0  # the offset of a distance from the next instruction to its operand
        self.memory: tuple[_Memory, ...] = ()
        self.accesses: tuple[tuple[Operand, int], ...] = ()  # each with its Use
        # A bit for each general register:
        self.writes = 0
        self.aims = 0  # it now points at a global or a local
        self.loads = 0  # it now holds a pointer that was stored as it is
        self.jump_register = 0


def _flags_set_by(instruction: Instruction) -> int:
    """Those whose earlier value is surely gone."""
    may_do_nothing = (
        instruction.has_rep_prefix or instruction.has_repne_prefix
        if instruction.is_string_instruction
        else instruction.mnemonic in _SHIFTS
        and instruction.op_kind(instruction.op_count - 1) == OpKind.REGISTER
    )
    if may_do_nothing or instruction.mnemonic in _FLOW_EXCEPTIONS:
        return 0
    # Some processors keep an undefined flag, but no code tests AF.
    undefined = instruction.rflags_undefined & ~RflagsBits.AF
    return instruction.rflags_modified & ~undefined & ALL_FLAGS


def _flow_of(instruction: Instruction) -> int:
    flow = _FLOW_EXCEPTIONS.get(instruction.mnemonic) or _FLOWS.get(instruction.flow_control, ODD)
    return ODD if flow == BRANCH and not instruction.is_jcc_short_or_near else flow


def register_number(register: int) -> int:
    """Below 0 for a register that is not a whole general one."""
    if register == Register.NONE:
        return NO_REGISTER
    return register - Register.RAX if Register.RAX <= register <= Register.R15 else -1


def signed(value: int) -> int:
    return value - (value >> 63 << 64)


_factory = InstructionInfoFactory()


@cache
def _extent_under_mask(mnemonic: int) -> Extent | None:
    name = next(name for name, number in vars(Mnemonic).items() if number == mnemonic)
    return next((each for each, names in _BIT_MASKED.items() if re.fullmatch(names, name)), None)


def _with_extent(operand: _Memory, instruction: Instruction) -> _Memory | None:
    mnemonic = instruction.mnemonic
    if mnemonic in _TOUCH_NO_DATA or (
        mnemonic in _BIT_TESTS and instruction.op1_kind == OpKind.REGISTER
    ):
        return None
    if instruction.is_string_instruction:
        if not (instruction.has_rep_prefix or instruction.has_repne_prefix):
            return operand
        extent = Extent.FIRST_REPEATED if instruction.rflags_modified else Extent.REPEATED
        return operand._replace(extent=extent)
    if mnemonic in _VECTOR_MASKED:
        extent, register = Extent.VECTOR_MASKED, instruction.op1_register
    elif instruction.op_mask:
        if instruction.is_broadcast or not (masked := _extent_under_mask(mnemonic)):
            return None
        extent, register = masked, instruction.op_mask
    elif mnemonic in (Mnemonic.MASKMOVDQU, Mnemonic.VMASKMOVDQU):
        return None
    else:
        return operand
    element = MemorySizeExt.element_size(instruction.memory_size)
    lanes_shift = (operand.size // element).bit_length() - 1
    mask = lanes_shift << MASK_REGISTER_BITS | RegisterExt.number(register)
    return operand._replace(size=element, extent=extent, mask=mask)


def _describe(instruction: Instruction) -> Facts:
    facts = Facts(_flow_of(instruction))
    facts.reads = 0 if facts.flow == KERNEL else instruction.rflags_read & ALL_FLAGS
    facts.keeps ^= _flags_set_by(instruction)
    info = _factory.info(instruction)
    for used in info.used_registers():
        if used.access not in READING:
            facts.writes |= GENERAL_BITS.get(used.register, 0)
    operands = []
    for memory in info.used_memory():
        base, index = register_number(memory.base), register_number(memory.index)
        size = MemorySizeExt.size(instruction.memory_size)
        is_flat = memory.segment not in (Register.FS, Register.GS)
        if base not in (RSP, NO_REGISTER) and min(base, index) >= 0 and size and is_flat:
            shift = memory.scale.bit_length() - 1
            plain = _Memory(base, index, shift, size, memory.access not in READING)
            operands.append(_with_extent(plain, instruction))
    facts.memory = tuple(filter(None, operands))
    code = instruction.code
    if code in _LOADS:
        facts.loads = facts.writes
    if code == Code.JMP_RM64 and instruction.op0_kind == OpKind.REGISTER:
        facts.jump_register = GENERAL_BITS[instruction.op0_register]
    if code == Code.LEA_R64_M and not instruction.memory_index:
        facts.aims = facts.writes if instruction.memory_base in (Register.RIP, Register.RSP) else 0
    if instruction.memory_base == Register.EIP or instruction.op0_kind == OpKind.NEAR_BRANCH16:
        facts.flow = ODD
    return facts


class _Known(dict[bytes, Facts]):
    """By an instruction's bytes."""

    def __init__(self) -> None:
        self._shapes: dict[bytes, Facts] = {}  # by the bytes before any constant
        # Of those, the ones that end in four bytes which do not matter, as calls do.
        self._before_four_bytes: dict[bytes, Facts] = {}

    def __missing__(self, code: bytes) -> Facts:
        if facts := self._before_four_bytes.get(code[:-4]):
            return facts
        decoder = Decoder(64, code)
        instruction = decoder.decode()
        if instruction.is_invalid:
            return Facts(ODD)
        offsets = decoder.get_constant_offsets(instruction)
        at = offsets.displacement_offset
        # The flags that a shift sets depend on its count.
        is_whole = instruction.mnemonic in _SHIFTS
        shape = code if is_whole else code[: at or offsets.immediate_offset or None]
        facts = self._shapes.get(shape)
        if facts is None:
            facts = self._shapes[shape] = _describe(instruction)
            if instruction.is_ip_rel_memory_operand:
                facts.rip_field = at
            elif instruction.op0_kind == OpKind.NEAR_BRANCH64:
                facts.distance_bytes = offsets.immediate_size
            if len(shape) + 4 == len(code) and not facts.memory:
                self._before_four_bytes[shape] = facts
        if facts.memory:
            facts = _displaced(facts, signed(instruction.memory_displacement))
        self[code] = facts
        return facts


def _displaced(shape: Facts, displacement: int) -> Facts:
    facts = Facts(shape.flow, shape.reads)
    facts.keeps, facts.writes, facts.loads = shape.keeps, shape.writes, shape.loads
    facts.accesses = tuple([each.access_at(displacement) for each in shape.memory])
    return facts


facts_of = _Known().__getitem__
