"""The general-purpose instructions that compilers commonly use."""

import operator
from collections.abc import Callable

from iced_x86 import ConditionCode, FlowControl, Instruction, Mnemonic

from redzone.emulation.machine import RAX, RBP, RDX, RSP, Action, Flags, Machine, StuckError
from redzone.emulation.operands import Operand, address_of, constant, general, signed

# From the two operands, the flags and the width: the result, and the flags afterwards.
_Operation = Callable[[int, int, Flags, int], tuple[int, Flags]]

# Each is followed by its opposite, as iced-x86 numbers them.
_CONDITIONS: dict[int, Callable[[int, int, int, int, int], object]] = {
    ConditionCode.O: lambda c, z, s, o, p: o,
    ConditionCode.B: lambda c, z, s, o, p: c,
    ConditionCode.E: lambda c, z, s, o, p: z,
    ConditionCode.BE: lambda c, z, s, o, p: c or z,
    ConditionCode.S: lambda c, z, s, o, p: s,
    ConditionCode.P: lambda c, z, s, o, p: (p & 0xFF).bit_count() % 2 == 0,
    ConditionCode.L: lambda c, z, s, o, p: bool(s) != bool(o),
    ConditionCode.LE: lambda c, z, s, o, p: z or bool(s) != bool(o),
}


def _result(value: int, bits: int, carry: int = 0, overflow: int = 0) -> tuple[int, Flags]:
    value &= (1 << bits) - 1
    return value, (carry, not value, value >> bits - 1, overflow, value)


def _sum(sign: int, takes_carry: bool = False, keeps_carry: bool = False) -> _Operation:
    def operate(a: int, b: int, flags: Flags, bits: int) -> tuple[int, Flags]:
        extra = takes_carry and bool(flags[0])
        total, exact = a + sign * (b + extra), signed(a, bits) + sign * (signed(b, bits) + extra)
        carry = flags[0] if keeps_carry else total >> bits
        return _result(total, bits, carry, exact >> bits - 1 not in (0, -1))

    return operate


def _logic(combine: Callable[[int, int], int]) -> _Operation:
    return lambda a, b, _, bits: _result(combine(a, b), bits)


def _flagless(operation: _Operation) -> _Operation:
    return lambda a, b, flags, bits: (operation(a, b, flags, bits)[0], flags)


def _shift(direction: str) -> _Operation:
    def operate(a: int, count: int, flags: Flags, bits: int) -> tuple[int, Flags]:
        count &= max(bits, 32) - 1
        if not count:
            return a, flags
        if direction == "left":
            return _result(a << count, bits, a << count >> bits & 1)
        a = signed(a, bits) if direction == "signed" else a
        return _result(a >> count, bits, a >> count - 1 & 1)

    return operate


def _rotation(sign: int) -> _Operation:
    return _flagless(
        lambda a, count, _, bits: _result((a << bits | a) >> sign * count % bits, bits)
    )


def _product(a: int, b: int, _: Flags, bits: int) -> tuple[int, Flags]:
    exact = signed(a, bits) * signed(b, bits)
    is_lost = exact >> bits - 1 not in (0, -1)
    return _result(exact, bits, is_lost, is_lost)


def _bit(change: Callable[[int, int], int]) -> _Operation:
    return lambda a, number, flags, bits: (
        change(a, 1 << number % bits),
        (a >> number % bits & 1, *flags[1:]),
    )


def _search(find: Callable[[int], int]) -> _Operation:
    return lambda a, b, _, bits: (find(b) if b else a, _result(b, bits)[1])


def _count(count: Callable[[int, int], int]) -> _Operation:
    return lambda _, b, flags, bits: _result(count(b, bits), bits, not b)


def _with_predecessor(combine: Callable[[int, int], int], carries_at_zero: bool) -> _Operation:
    return lambda _, b, flags, bits: _result(combine(b, b - 1), bits, (not b) == carries_at_zero)


def _low_bits(a: int, count: int, _: Flags, bits: int) -> tuple[int, Flags]:
    return _result(a % (1 << count % 256), bits, count % 256 >= bits)


def _field(a: int, control: int, _: Flags, bits: int) -> tuple[int, Flags]:
    return _result((a >> control % 256) % (1 << (control >> 8) % 256), bits)


def _swapped(value: int, bits: int) -> int:
    return int.from_bytes(value.to_bytes(bits // 8), "little")


def _lowest_bit(value: int) -> int:
    return (value & -value).bit_length() - 1


_OPERATIONS: dict[int, _Operation] = {
    Mnemonic.ADD: _sum(1),
    Mnemonic.ADC: _sum(1, takes_carry=True),
    Mnemonic.INC: _sum(1, keeps_carry=True),
    Mnemonic.SUB: _sum(-1),
    Mnemonic.CMP: _sum(-1),
    Mnemonic.SBB: _sum(-1, takes_carry=True),
    Mnemonic.DEC: _sum(-1, keeps_carry=True),
    Mnemonic.NEG: lambda a, _, flags, bits: _sum(-1)(0, a, flags, bits),
    Mnemonic.AND: _logic(operator.and_),
    Mnemonic.TEST: _logic(operator.and_),
    Mnemonic.OR: _logic(operator.or_),
    Mnemonic.XOR: _logic(operator.xor),
    Mnemonic.ANDN: _logic(lambda a, b: ~a & b),
    Mnemonic.NOT: _flagless(_logic(lambda a, _: ~a)),
    Mnemonic.SHL: _shift("left"),
    Mnemonic.SHR: _shift("right"),
    Mnemonic.SAR: _shift("signed"),
    Mnemonic.SHLX: _flagless(_shift("left")),
    Mnemonic.SHRX: _flagless(_shift("right")),
    Mnemonic.SARX: _flagless(_shift("signed")),
    Mnemonic.ROL: _rotation(-1),
    Mnemonic.ROR: _rotation(1),
    Mnemonic.RORX: _rotation(1),
    Mnemonic.IMUL: _product,
    Mnemonic.BT: _bit(lambda a, _: a),
    Mnemonic.BTS: _bit(operator.or_),
    Mnemonic.BTC: _bit(operator.xor),
    Mnemonic.BTR: _bit(lambda a, bit: a & ~bit),
    Mnemonic.BSF: _search(_lowest_bit),
    Mnemonic.BSR: _search(lambda b: b.bit_length() - 1),
    Mnemonic.TZCNT: _count(lambda b, bits: _lowest_bit(b | 1 << bits)),
    Mnemonic.LZCNT: _count(lambda b, bits: bits - b.bit_length()),
    Mnemonic.POPCNT: _logic(lambda _, b: b.bit_count()),
    Mnemonic.BLSR: _with_predecessor(operator.and_, carries_at_zero=True),
    Mnemonic.BLSMSK: _with_predecessor(operator.xor, carries_at_zero=True),
    Mnemonic.BLSI: _with_predecessor(lambda b, before: b & ~before, carries_at_zero=False),
    Mnemonic.BZHI: _low_bits,
    Mnemonic.BEXTR: _field,
    Mnemonic.BSWAP: lambda a, _, flags, bits: (_swapped(a, bits), flags),
}
_ONLY_SET_FLAGS = {Mnemonic.CMP, Mnemonic.TEST, Mnemonic.BT}
_BIT_TESTS = {Mnemonic.BT, Mnemonic.BTS, Mnemonic.BTC, Mnemonic.BTR}
_TESTS_OF_FLAGS = {Mnemonic.TEST, Mnemonic.ANDN}
_COMPARISONS = {Mnemonic.CMP, Mnemonic.SUB, Mnemonic.XOR, *_TESTS_OF_FLAGS}
_MASK_BITS = {Mnemonic.KMOVB: 8, Mnemonic.KMOVW: 16, Mnemonic.KMOVD: 32, Mnemonic.KMOVQ: 64}
_WIDENINGS = {Mnemonic.CBW: 16, Mnemonic.CWDE: 32, Mnemonic.CDQE: 64}
_SIGN_SPREADS = {Mnemonic.CWD: 16, Mnemonic.CDQ: 32, Mnemonic.CQO: 64}


def _computation(mnemonic: int, operands: list[Operand]) -> Action:
    operate, target = _OPERATIONS[mnemonic], operands[0]
    a, b = operands[-2:] if len(operands) > 1 else (target, constant(1, target.bits))
    writes, compares = mnemonic not in _ONLY_SET_FLAGS, mnemonic in _COMPARISONS

    def compute(machine: Machine) -> None:
        pair = a.read(machine), b.read(machine)
        value, machine.flags = operate(*pair, machine.flags, target.bits)
        if compares:
            machine.compared = (value, 0) if mnemonic in _TESTS_OF_FLAGS else pair
        if writes:
            target.write(machine, value)

    return compute


def _double_width(mnemonic: int, operand: Operand) -> Action:
    """The products and quotients that take two registers."""
    bits, is_signed = operand.bits, mnemonic in (Mnemonic.IMUL, Mnemonic.IDIV)
    low, high = general(RAX, bits), general(RAX, 8, 8) if bits == 8 else general(RDX, bits)

    def number(value: int, width: int = bits) -> int:
        return signed(value, width) if is_signed else value

    def multiply(machine: Machine) -> None:
        exact = number(low.read(machine)) * number(operand.read(machine))
        is_lost = number(exact % 2**bits) != exact
        value, machine.flags = _result(exact, bits, is_lost, is_lost)
        low.write(machine, value)
        high.write(machine, (exact >> bits) % 2**bits)

    def divide(machine: Machine) -> None:
        whole = number(high.read(machine) << bits | low.read(machine), 2 * bits)
        if not (divisor := number(operand.read(machine))):
            raise StuckError
        machine.compared = divisor % 2**bits, 0  # All large divisors may give the same quotient.
        quotient = abs(whole) // abs(divisor) * (1 if (whole < 0) == (divisor < 0) else -1)
        low.write(machine, quotient % 2**bits)
        high.write(machine, (whole - quotient * divisor) % 2**bits)

    return multiply if mnemonic in (Mnemonic.MUL, Mnemonic.IMUL) else divide


def _flagless_product(high: Operand, low: Operand, factor: Operand) -> Action:
    def multiply(machine: Machine) -> None:
        exact = machine.registers[RDX] % 2**low.bits * factor.read(machine)
        low.write(machine, exact % 2**low.bits)
        high.write(machine, exact >> low.bits)

    return multiply


def _conditional(instruction: Instruction, operands: list[Operand]) -> Action:
    code, first = instruction.condition_code, operands[0]
    is_opposite = code not in _CONDITIONS
    test = _CONDITIONS[code - is_opposite]

    def holds(machine: Machine) -> bool:
        machine.condition = bool(test(*machine.flags)) != is_opposite
        return machine.condition

    def branch(machine: Machine) -> None:
        if holds(machine):
            machine.pc = first.read(machine)

    def choose(machine: Machine) -> None:
        choices = [each.read(machine) for each in operands]
        first.write(machine, choices[holds(machine)])

    if instruction.flow_control == FlowControl.CONDITIONAL_BRANCH:
        return branch
    return (
        choose if len(operands) > 1 else lambda machine: first.write(machine, int(holds(machine)))
    )


def _extension(target: Operand, source: Operand, shift: int = 0) -> Action:
    return lambda machine: target.write(
        machine, (signed(source.read(machine), source.bits) >> shift) % 2**target.bits
    )


def _exchange(first: Operand, second: Operand, adds: bool) -> Action:
    def exchange(machine: Machine) -> None:
        old, new = first.read(machine), second.read(machine)
        if adds:
            new, machine.flags = _OPERATIONS[Mnemonic.ADD](old, new, machine.flags, first.bits)
        first.write(machine, new)
        second.write(machine, old)

    return exchange


def _leave(machine: Machine) -> None:
    machine.registers[RSP] = machine.registers[RBP]
    machine.registers[RBP] = machine.pop()


def _transfer(instruction: Instruction, operands: list[Operand]) -> Action | None:
    match instruction.mnemonic, operands:
        case Mnemonic.MOV | Mnemonic.MOVZX, [target, source]:
            return lambda machine: target.write(machine, source.read(machine))
        case Mnemonic.MOVSX | Mnemonic.MOVSXD, [target, source]:
            return _extension(target, source)
        case Mnemonic.MOVBE, [target, source]:
            return lambda machine: target.write(
                machine, _swapped(source.read(machine), source.bits)
            )
        case Mnemonic.KMOVB | Mnemonic.KMOVW | Mnemonic.KMOVD | Mnemonic.KMOVQ, [target, source]:
            kept = 2 ** _MASK_BITS[instruction.mnemonic]
            return lambda machine: target.write(machine, source.read(machine) % kept)
        case Mnemonic.LEA, [target, _]:
            address = address_of(instruction)
            return lambda machine: target.write(machine, address(machine) % 2**target.bits)
        case Mnemonic.XCHG | Mnemonic.XADD, [first, second]:
            return _exchange(first, second, instruction.mnemonic == Mnemonic.XADD)
        case Mnemonic.PUSH, [Operand(bits=64) as source]:
            return lambda machine: machine.push(source.read(machine))
        case Mnemonic.POP, [Operand(bits=64) as target]:
            return lambda machine: target.write(machine, machine.pop())
        case Mnemonic.JMP, [target]:
            return lambda machine: setattr(machine, "pc", target.read(machine))
        case Mnemonic.CALL, [target]:
            return lambda machine: machine.call(target.read(machine))
        case Mnemonic.RET, []:
            return Machine.leave_function
        case Mnemonic.LEAVE, []:
            return _leave
    return None


def integer_action(instruction: Instruction, operands: list[Operand]) -> Action | None:
    mnemonic = instruction.mnemonic
    if instruction.condition_code:
        is_plain = instruction.is_jcc_short_or_near or instruction.flow_control == FlowControl.NEXT
        return _conditional(instruction, operands) if is_plain else None
    if mnemonic in (Mnemonic.MUL, Mnemonic.IMUL, Mnemonic.DIV, Mnemonic.IDIV) and not operands[1:]:
        return _double_width(mnemonic, operands[0])
    if mnemonic == Mnemonic.MULX:
        return _flagless_product(*operands)
    if mnemonic in _BIT_TESTS and instruction.memory_base and instruction.op1_register:
        return None  # The bit may lie far from the operand.
    if mnemonic in _OPERATIONS:
        return _computation(mnemonic, operands)
    if bits := _WIDENINGS.get(mnemonic):
        return _extension(general(RAX, bits), general(RAX, bits // 2))
    if bits := _SIGN_SPREADS.get(mnemonic):
        return _extension(general(RDX, bits), general(RAX, bits), bits)
    return _transfer(instruction, operands)
