"""What the faulting instruction did. A signal tells no size, and at times no address."""

import os
from typing import NamedTuple

from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.operands import Operands, of_aarch64, of_x86
from redzone.target.memory import read_word

_LONGEST_INSTRUCTION = 15


class Pointers(NamedTuple):
    values: list[int]
    is_call: bool = False


def pointers_used(evidence: Evidence) -> Pointers:
    operands = _operands(evidence)
    values = list(operands.pointers)
    if operands.is_call and operands.ranges:  # The target may never have been in a register.
        values.append(read_word(evidence.target.memory, operands.ranges[0].start))
    return Pointers(values, operands.is_call)


def faulting_range(evidence: Evidence) -> range | None:
    """All the bytes of the access that faulted, if they are known."""
    # libc works in vectors, whose width says nothing about what the program asked for.
    module = evidence.target.stacks.module_at(_pc(evidence))
    if evidence.call or (module and module.acts_for_caller):
        return None
    ranges = _operands(evidence).ranges
    return next((each for each in ranges if evidence.event.address in each), None)


def _pc(evidence: Evidence) -> int:
    return evidence.error_addresses[0] - 1 if evidence.error_addresses else 0


def _original_code(evidence: Evidence, pc: int) -> bytes:
    """Under inserted checks, only the file has it."""
    module = evidence.target.stacks.module_at(pc)
    if module and evidence.event.inserts_checks and (file := evidence.binary_of(module)):
        return file.loaded_at(pc - module.bias, _LONGEST_INSTRUCTION)
    return b""


def _operands(evidence: Evidence) -> Operands:
    pc, registers = _pc(evidence), list(evidence.event.registers)
    code = _original_code(evidence, pc) or evidence.target.memory.read(pc, _LONGEST_INSTRUCTION)
    if os.uname().machine == "x86_64":
        return of_x86(code, pc, registers)
    return of_aarch64(code, [*registers[:31], evidence.event.stack_pointer])
