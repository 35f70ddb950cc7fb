"""The one thing that diagnosis needs from an instruction: where an indirect call was going."""

import os

from redzone.diagnosis.evidence import Evidence
from redzone.target.memory import read_word

_NO_TRACK, _INDIRECT = 0x3E, 0xFF
_CALL, _JUMP = 2, 4
_IN_REGISTER, _HAS_INDEX, _FROM_PC = 3, 4, 5


def jump_target(evidence: Evidence) -> int | None:
    """x86-64 faults on the call itself, and the pointer may never have been in a register."""
    if os.uname().machine != "x86_64" or not evidence.error_addresses:
        return None
    code = evidence.target.memory.read(evidence.error_addresses[0] - 1, 16)
    code = code.removeprefix(bytes([_NO_TRACK])).ljust(16, b"\0")
    extension, code = (code[0], code[1:]) if code[0] >> 4 == 4 else (0, code)
    mode, operation, base = _fields(code[1])
    if code[0] != _INDIRECT or operation not in (_CALL, _JUMP):
        return None
    registers: list[int] = list(evidence.event.registers)
    rest, address = code[2:], 0
    if mode != _IN_REGISTER and base == _HAS_INDEX:
        (scale, index, base), rest = _fields(rest[0]), rest[1:]
        index |= (extension & 2) << 2
        address = 0 if index == _HAS_INDEX else registers[index] << scale
    if mode == 0 and base == _FROM_PC:
        return 0  # a global, so not one of the heap's patterns
    address += registers[base | (extension & 1) << 3]
    if mode == _IN_REGISTER:
        return address
    address += int.from_bytes(rest[: (0, 1, 4)[mode]], "little", signed=True)
    return read_word(evidence.target.memory, address % 2**64)


def _fields(byte: int) -> tuple[int, int, int]:
    return byte >> 6, byte >> 3 & 7, byte & 7
