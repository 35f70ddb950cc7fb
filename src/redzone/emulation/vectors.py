"""Floating-point arithmetic, and the moves and shuffles of 16 bytes that come with it."""

import math
import operator
import re
import struct
from collections.abc import Callable, Sequence

from iced_x86 import Instruction, Mnemonic, OpKind

from redzone.emulation.machine import Action, Machine
from redzone.emulation.operands import VECTOR_BITS, Operand, signed

_NAMES = {number: name for name, number in vars(Mnemonic).items() if name.isupper()}
_WIDTHS = {"B": 8, "W": 16, "S": 32, "D": 32, "Q": 64}
_FLOAT_WIDTHS = {"S": 32, "D": 64}
_LAYOUTS = {32: struct.Struct("<f"), 64: struct.Struct("<d")}
_ALL_ONES = (1 << VECTOR_BITS) - 1

# From the first and second source, and a constant if there is one.
_Operation = Callable[[int, int, int], int]


def _float(value: int, bits: int) -> float:
    number: float = _LAYOUTS[bits].unpack((value % 2**bits).to_bytes(bits // 8, "little"))[0]
    return number


def _raw(number: float, bits: int) -> int:
    try:
        return int.from_bytes(_LAYOUTS[bits].pack(number), "little")
    except OverflowError:
        return _raw(math.copysign(math.inf, number), bits)


def _lanes(value: int, bits: int) -> list[int]:
    return [value >> at & (1 << bits) - 1 for at in range(0, VECTOR_BITS, bits)]


def _joined(lanes: Sequence[int], bits: int) -> int:
    return sum((each & (1 << bits) - 1) << number * bits for number, each in enumerate(lanes))


def _with_low(vector: int, value: int, bits: int) -> int:
    return vector >> bits << bits | value & (1 << bits) - 1


_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "DIV": lambda a, b: a / b if b else a * math.copysign(math.inf, b),
    "MIN": lambda a, b: a if a < b else b,
    "MAX": lambda a, b: a if a > b else b,
    "SQRT": lambda _, b: math.sqrt(b) if b >= 0 else math.nan,
}
_PREDICATES: list[Callable[[float, float], bool]] = [
    operator.eq,
    operator.lt,
    operator.le,
    lambda a, b: math.isnan(a) or math.isnan(b),
]
_LOGIC: dict[str, Callable[[int, int], int]] = {
    "AND": operator.and_,
    "ANDN": lambda a, b: ~a & b,
    "OR": operator.or_,
    "XOR": operator.xor,
}


def _by_lane(combine: _Operation, bits: int, is_scalar: bool = False) -> _Operation:
    def operate(a: int, b: int, extra: int) -> int:
        pairs = zip(_lanes(a, bits), _lanes(b, bits), strict=True)
        whole = _joined([combine(*pair, extra) for pair in pairs], bits)
        return _with_low(a, whole, bits) if is_scalar else whole

    return operate


def _floating(name: str, bits: int, is_scalar: bool) -> _Operation:
    def combine(a: int, b: int, predicate: int) -> int:
        pair = _float(a, bits), _float(b, bits)
        if name == "CMP":
            return -(_PREDICATES[predicate & 3](*pair) != bool(predicate & 4))
        return _raw(_ARITHMETIC[name](*pair), bits)

    return _by_lane(combine, bits, is_scalar)


def _interleaving(bits: int, is_high: bool) -> _Operation:
    def operate(a: int, b: int, _: int) -> int:
        pairs = zip(_lanes(a, bits), _lanes(b, bits), strict=True)
        both = _joined([each for pair in pairs for each in pair], bits)
        return both >> VECTOR_BITS if is_high else both & _ALL_ONES

    return operate


def _shuffle(a: int, b: int, order: int) -> int:
    return _joined([_lanes((a, b)[at // 2], 32)[order >> 2 * at & 3] for at in range(4)], 32)


def _truncation(bits: int, target_bits: int) -> _Operation:
    def operate(_: int, b: int, __: int) -> int:
        number, limit = _float(b, bits), 1 << target_bits - 1
        return (int(number) if abs(number) < limit else limit) % (2 * limit)

    return operate


def _conversion(name: str, target: Operand, source: Operand) -> _Operation | None:
    if found := re.fullmatch("CVTTS([SD])2SI", name):
        return _truncation(_FLOAT_WIDTHS[found[1]], target.bits)
    if not (found := re.fullmatch("CVTS([SDI])2S([SD])", name)):
        return None
    old, new = _FLOAT_WIDTHS.get(found[1]), _FLOAT_WIDTHS[found[2]]
    return lambda a, b, _: _with_low(
        a, _raw(_float(b, old) if old else float(signed(b, source.bits)), new), new
    )


def _move(name: str, target: Operand, source: Operand) -> _Operation | None:
    is_store = target.bits < VECTOR_BITS
    if re.fullmatch("MOV([AU]P[SD]|DQ[AU])", name):
        return lambda a, b, _: b
    if name in ("MOVD", "MOVQ"):
        return lambda a, b, _: b % (1 << _WIDTHS[name[-1]])
    if re.fullmatch("MOVS[SD]|MOVLP[SD]", name):
        bits = 32 if name == "MOVSS" else 64
        merges = not is_store and (source.bits == VECTOR_BITS or "L" in name)
        return lambda a, b, _: _with_low(a * merges, b, bits)
    if re.fullmatch("MOVHP[SD]|MOVLHPS", name):
        return (lambda a, b, _: b >> 64) if is_store else _interleaving(64, is_high=False)
    return (lambda a, b, _: _with_low(a, b >> 64, 64)) if name == "MOVHLPS" else None


def _operation(name: str) -> _Operation | None:
    if found := re.fullmatch(f"({'|'.join(_ARITHMETIC)}|CMP)([SP])([SD])", name):
        return _floating(found[1], _FLOAT_WIDTHS[found[3]], found[2] == "S")
    if found := re.fullmatch(f"P?({'|'.join(_LOGIC)})(P[SD])?", name):
        logic = _LOGIC[found[1]]
        return lambda a, b, _: logic(a, b)
    if found := re.fullmatch("P(ADD|SUB)([BWDQ])", name):
        sign = 1 if found[1] == "ADD" else -1
        return _by_lane(lambda a, b, _: a + sign * b, _WIDTHS[found[2]])
    if found := re.fullmatch("PUNPCK([LH])([BWDQ]).*", name):
        return _interleaving(_WIDTHS[found[2]], found[1] == "H")
    if found := re.fullmatch("UNPCK([LH])P([SD])", name):
        return _interleaving(_FLOAT_WIDTHS[found[2]], found[1] == "H")
    return {"SHUFPS": _shuffle, "PSHUFD": lambda _, b, order: _shuffle(b, b, order)}.get(name)


def _comparison(first: Operand, second: Operand, bits: int) -> Action:
    def compare(machine: Machine) -> None:
        machine.compared = pair = first.read(machine) % 2**bits, second.read(machine) % 2**bits
        a, b = (_float(each, bits) for each in pair)
        is_unordered = math.isnan(a) or math.isnan(b)
        machine.flags = a < b or is_unordered, a == b or is_unordered, 0, 0, not is_unordered

    return compare


def vector_action(instruction: Instruction, operands: list[Operand]) -> Action | None:
    name, extra = _NAMES[instruction.mnemonic].removeprefix("V"), 0
    if instruction.op_kind(len(operands) - 1) == OpKind.IMMEDIATE8:
        operands, extra = operands[:-1], instruction.immediate8
    # AVX has further ways to compare, and AVX-512 has masks.
    if len(operands) < 2 or instruction.op_mask or ("CMP" in name and extra > 7):
        return None
    target, (first, second) = operands[0], operands[-2:]
    if re.fullmatch("U?COMIS[SD]", name):
        return _comparison(first, second, _FLOAT_WIDTHS[name[-1]])
    operate = _move(name, target, second) or _conversion(name, target, second) or _operation(name)
    if operate is None or instruction.is_broadcast:
        return None
    return lambda machine: target.write(
        machine, operate(first.read(machine), second.read(machine), extra)
    )
