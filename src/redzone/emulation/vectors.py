"""Floating-point arithmetic, and the moves and shuffles of 16 bytes that come with it."""

import math
import operator
import re
import struct
from collections.abc import Callable, Sequence
from functools import partial

from iced_x86 import Instruction, Mnemonic, OpKind, RegisterExt

from redzone.emulation.machine import Action, Machine
from redzone.emulation.operands import VECTOR_BITS, Operand, mask_register, signed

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
_ROUNDINGS: list[Callable[[float], int]] = [round, math.floor, math.ceil, math.trunc]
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


def _holds(predicate: int, a: float, b: float) -> bool:
    """AVX's further eight differ from the first eight only where there is a NaN."""
    is_turned = bool(predicate & 8) and (math.isnan(a) or math.isnan(b))
    return _PREDICATES[predicate & 3](a, b) ^ bool(predicate & 4) ^ is_turned


def _rounded(number: float, mode: int) -> float:
    if not math.isfinite(number):
        return number
    return math.copysign(_ROUNDINGS[0 if mode & 4 else mode & 3](number), number)


def _floating(name: str, bits: int, is_scalar: bool) -> _Operation:
    def combine(a: int, b: int, extra: int) -> int:
        pair = _float(a, bits), _float(b, bits)
        if name == "CMP":
            return -_holds(extra, *pair)
        if name in ("ROUND", "RNDSCALE"):
            return _raw(_rounded(pair[1], extra), bits)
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


def _truncation(bits: int, target_bits: int, is_unsigned: bool) -> _Operation:
    limit = 1 << target_bits - 1
    below, above, invalid = (-1, 2 * limit, -1) if is_unsigned else (-limit, limit, limit)

    def operate(_: int, b: int, __: int) -> int:
        number = _float(b, bits)
        return (int(number) if below < number < above else invalid) % (2 * limit)

    return operate


def _conversion(name: str, target: Operand, source: Operand) -> _Operation | None:
    if found := re.fullmatch("CVTTS([SD])2(U?)SI", name):
        return _truncation(_FLOAT_WIDTHS[found[1]], target.bits, bool(found[2]))
    if not (found := re.fullmatch("CVT(U?)S([SDI])2S([SD])", name)):
        return None
    old, new = _FLOAT_WIDTHS.get(found[2]), _FLOAT_WIDTHS[found[3]]
    bits = source.bits + bool(found[1])  # An unsigned number's sign is a further bit, of 0.
    return lambda a, b, _: _with_low(
        a, _raw(_float(b, old) if old else float(signed(b, bits)), new), new
    )


def _move(name: str, target: Operand, source: Operand) -> _Operation | None:
    is_store = target.bits < VECTOR_BITS
    if re.fullmatch("MOV([AU]P[SD]|DQ[AU][0-9]*)", name):
        return lambda a, b, _: b
    if name == "MOVDDUP":
        return lambda a, b, _: _joined([b, b], 64)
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
    if found := re.fullmatch(f"({'|'.join(_ARITHMETIC)}|CMP|ROUND|RNDSCALE)([SP])([SD])", name):
        return _floating(found[1], _FLOAT_WIDTHS[found[3]], found[2] == "S")
    if found := re.fullmatch(f"P?({'|'.join(_LOGIC)})(P[SD]|[DQ])?", name):
        logic = _LOGIC[found[1]]
        return lambda a, b, _: logic(a, b)
    if found := re.fullmatch("P(ADD|SUB)([BWDQ])", name):
        sign = 1 if found[1] == "ADD" else -1
        return _by_lane(lambda a, b, _: a + sign * b, _WIDTHS[found[2]])
    if found := re.fullmatch("P(MIN|MAX)([SU])([BWDQ])", name):
        pick, bits = min if found[1] == "MIN" else max, _WIDTHS[found[3]]
        order = partial(signed, bits=bits + (found[2] == "U"))
        return _by_lane(lambda a, b, _: pick(a, b, key=order), bits)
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


def _fused(form: re.Match[str], operands: list[Operand]) -> Action:
    """Its digits name the factors and the addend. It rounds twice, so the last bit may be off."""
    product_sign, sign = -1 if form[1] else 1, -1 if form[2] == "SUB" else 1
    order, bits = [int(each) - 1 for each in form[3]], _FLOAT_WIDTHS[form[4]]

    def compute(machine: Machine) -> None:
        values = [each.read(machine) for each in operands]
        a, b, c = (_float(values[each], bits) for each in order)
        result = _raw(product_sign * a * b + sign * c, bits)
        operands[0].write(machine, _with_low(values[0], result, bits))

    return compute


def _blend(bits: int, target: Operand, *sources: Operand) -> Action:
    def blend(machine: Machine) -> None:
        lanes = zip(*(_lanes(each.read(machine), bits) for each in sources), strict=True)
        target.write(machine, _joined([b if sign >> bits - 1 else a for a, b, sign in lanes], bits))

    return blend


def _under_mask(instruction: Instruction, target: Operand, bits: int) -> Operand:
    """The register that a scalar operation writes, which is how clang chooses between numbers."""
    mask, merges = mask_register(instruction.op_mask), instruction.merging_masking

    def write(machine: Machine, value: int) -> None:
        low = value if mask.read(machine) & 1 else target.read(machine) * merges
        target.write(machine, _with_low(value, low, bits))

    return target._replace(write=write)


def _target(instruction: Instruction, name: str, whole: Operand) -> Operand | None:
    """AVX-512's masks are followed for scalars alone."""
    is_mask = RegisterExt.is_k(instruction.op0_register)
    if not (is_mask or instruction.op_mask):
        return whole
    scalar = re.fullmatch(f"({'|'.join(_ARITHMETIC)}|CMP|MOV)S([SD])", name)
    if scalar and not instruction.op_mask:
        return whole._replace(write=lambda machine, value: whole.write(machine, value & 1))
    if scalar and RegisterExt.is_xmm(instruction.op0_register):
        return _under_mask(instruction, whole, _FLOAT_WIDTHS[scalar[2]])
    return None


def vector_action(instruction: Instruction, operands: list[Operand]) -> Action | None:
    name, extra = _NAMES[instruction.mnemonic].removeprefix("V"), 0
    if instruction.op_kind(len(operands) - 1) == OpKind.IMMEDIATE8:
        operands, extra = operands[:-1], instruction.immediate8
    is_scaled = name.startswith("RNDSCALE") and extra > 15
    if len(operands) < 2 or instruction.is_broadcast or is_scaled:
        return None
    if not (target := _target(instruction, name, operands[0])):
        return None
    first, second = operands[-2:]
    if re.fullmatch("U?COMIS[SD]", name):
        return _comparison(first, second, _FLOAT_WIDTHS[name[-1]])
    if form := re.fullmatch("F(N?)M(ADD|SUB)([123]+)S([SD])", name):
        return _fused(form, operands)
    if re.fullmatch("BLENDVP[SD]", name) and len(operands) == 4:
        return _blend(_FLOAT_WIDTHS[name[-1]], *operands)
    operate = _move(name, target, second) or _conversion(name, target, second) or _operation(name)
    if operate is None:
        return None
    # Numbers are tested for equality by their difference.
    width = _FLOAT_WIDTHS[name[-1]] if re.fullmatch("(SUB|CMP)S[SD]", name) else 0

    def compute(machine: Machine) -> None:
        a, b = first.read(machine), second.read(machine)
        if width:
            machine.compared = a % 2**width, b % 2**width
        target.write(machine, operate(a, b, extra))

    return compute
