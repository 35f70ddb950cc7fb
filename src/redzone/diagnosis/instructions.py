"""Which pointers the faulting instruction used. x86-64 names no address for an invalid one."""

import os
from typing import NamedTuple

from redzone.diagnosis.evidence import Evidence
from redzone.target.memory import read_word

_PREFIXES = bytes([0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, 0xF2, 0xF3])
_VECTOR_PREFIX_BYTES = {0xC5: 2, 0xC4: 3, 0x62: 4}
_STRING_OPCODES = {*range(0xA4, 0xA8), *range(0xAA, 0xB0)}
_ESCAPE, _INDIRECT, _RETURN = 0x0F, 0xFF, 0xC3
_CALL, _JUMP = 2, 4
_IN_REGISTER, _HAS_INDEX, _FROM_PC = 3, 4, 5
_RSI, _RDI = 6, 7


class Pointers(NamedTuple):
    values: list[int]
    is_call: bool = False


def pointers_used(evidence: Evidence) -> Pointers:
    registers: list[int] = list(evidence.event.registers)
    pc = evidence.error_addresses[0] - 1 if evidence.error_addresses else 0
    code = evidence.target.memory.read(pc, 15).ljust(32, b"\0")
    if os.uname().machine == "x86_64":
        return _on_x86(code.lstrip(_PREFIXES), registers, evidence)
    base = int.from_bytes(code[:4], "little") >> 5 & 31  # the same field in every load and store
    return Pointers([registers[base]])


def _fields(byte: int) -> tuple[int, int, int]:
    return byte >> 6, byte >> 3 & 7, byte & 7


def _on_x86(code: bytes, registers: list[int], evidence: Evidence) -> Pointers:
    extension, code = (code[0], code[1:]) if code[0] >> 4 == 4 else (0, code)
    opcode = code[0]
    if opcode in _STRING_OPCODES or opcode == _RETURN:
        return Pointers([] if opcode == _RETURN else [registers[_RSI], registers[_RDI]])
    if opcode in _VECTOR_PREFIX_BYTES:
        extension = 0 if opcode == 0xC5 else ~code[1] >> 5
        operand = code[_VECTOR_PREFIX_BYTES[opcode] + 1 :]
    else:
        operand = code[1 if opcode != _ESCAPE else 3 if code[1] in (0x38, 0x3A) else 2 :]

    (mode, operation, base), rest = _fields(operand[0]), operand[1:]
    values, address = [], 0
    if mode != _IN_REGISTER and base == _HAS_INDEX:
        (scale, index, base), rest = _fields(rest[0]), rest[1:]
        if (index := index | (extension & 2) << 2) != _HAS_INDEX:
            values, address = [registers[index]], registers[index] << scale
    if not (mode == 0 and base == _FROM_PC):
        values.insert(0, registers[base | (extension & 1) << 3])
        address += values[0]
    is_call = opcode == _INDIRECT and operation in (_CALL, _JUMP)
    if is_call and mode != _IN_REGISTER:  # The target may never have been in a register.
        address += int.from_bytes(rest[: (0, 1, 4)[mode]], "little", signed=True)
        values.append(read_word(evidence.target.memory, address % 2**64))
    return Pointers(values, is_call)
