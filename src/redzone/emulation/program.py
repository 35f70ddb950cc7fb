"""A process's code, as steps that a machine can take. Only its files have it unpatched."""

import mmap
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from iced_x86 import Decoder, FlowControl, Instruction, MemorySizeExt, Mnemonic, OpKind

from redzone.emulation.integers import integer_action
from redzone.emulation.library import repeat_string_instruction, stand_in
from redzone.emulation.machine import WORD, Action, Machine, StuckError
from redzone.emulation.operands import general_number, operands_of
from redzone.emulation.vectors import vector_action
from redzone.inserted.image import Image
from redzone.inserted.watching.imports import Imports
from redzone.symbols.elf import UNREADABLE
from redzone.target.memory import read_word
from redzone.target.process import Target
from redzone.target.stacks import Module

_LONGEST_INSTRUCTION = 15
_DO_NOTHING = {Mnemonic.NOP, Mnemonic.ENDBR64, Mnemonic.VZEROUPPER, Mnemonic.PAUSE}
_DO_NOTHING |= {Mnemonic.PREFETCHT0, Mnemonic.PREFETCHNTA}
_CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
_JUMPS = (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.INDIRECT_BRANCH)


class Step(NamedTuple):
    act: Action
    next_pc: int = 0
    flow: int = FlowControl.NEXT
    callee: str | None = None  # the name of another module's function
    moved_register: int | None = None  # the general one whose value it copies

    @property
    def is_call(self) -> bool:
        return self.flow in _CALLS or self.callee is not None

    def take(self, machine: Machine) -> bool:
        """False if it got stuck. What it has done until then is still noted in the machine."""
        machine.begin_step()
        machine.pc = self.next_pc
        try:
            self.act(machine)
        except StuckError:
            return False
        return True


def _stick(_: Machine) -> None:
    raise StuckError


class _File:
    def __init__(self, path: str) -> None:
        with Path(path).open("rb") as file:
            self.image = Image(memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)))
        self.imports = Imports(self.image)
        self.exported_function = cache(self.image.exported_function)
        # What `main` returns goes there, by a direct call.
        self.exit = self.exported_function("exit") if self.image.is_libc else None


@cache
def _file(path: str, build_id: str | None) -> _File | None:
    try:
        return _File(path)
    except (*UNREADABLE, KeyError):
        return None


def action_of(instruction: Instruction) -> Action:
    if instruction.mnemonic in _DO_NOTHING:
        return lambda _: None
    if instruction.has_rep_prefix and instruction.op0_kind == OpKind.MEMORY_ESRDI:
        is_copy = instruction.op1_kind == OpKind.MEMORY_SEG_RSI
        element = MemorySizeExt.size(instruction.memory_size)
        return partial(repeat_string_instruction, is_copy, element)
    try:
        operands = operands_of(instruction)
        action = integer_action(instruction, operands)
    except StuckError:
        return _stick
    return action or (vector_action(instruction, operands) if operands else None) or _stick


class Program:
    def __init__(self, target: Target, libraries: Sequence[int]) -> None:
        """With an address in each module that may define a function, in the loader's order."""
        self._target, self._libraries = target, libraries
        self.step_at = cache(self._step_at)

    def _step_at(self, pc: int) -> Step:
        module = None if pc in self._target.runtime else self._target.stacks.module_at(pc)
        file = module and _file(module.path, module.build_id)
        if not module or not file:
            return Step(_stick)
        code = file.image.read(pc - module.bias, _LONGEST_INSTRUCTION)
        instruction = Decoder(64, code, ip=pc).decode()
        flow = instruction.flow_control
        if flow in _CALLS + _JUMPS and (step := self._into_import(instruction, module, file)):
            return step
        is_move = instruction.mnemonic == Mnemonic.MOV and instruction.op1_kind == OpKind.REGISTER
        moved = general_number(instruction.op1_register) if is_move else None
        return Step(action_of(instruction), instruction.next_ip, flow, None, moved)

    def _into_import(self, instruction: Instruction, module: Module, file: _File) -> Step | None:
        direct = instruction.near_branch_target - module.bias
        if instruction.is_ip_rel_memory_operand:
            word = instruction.ip_rel_memory_address - module.bias
        else:
            word = file.imports.word_behind(direct)
        name = "exit" if direct == file.exit else file.imports.by_word.get(word)
        if name is None:
            return None
        known, is_call = stand_in(name), instruction.flow_control in _CALLS
        entry = 0 if known else self._entry(name, module, file, word)

        def enter(machine: Machine) -> None:
            if is_call:
                machine.call(entry)
            machine.pc = entry
            if known:
                known(machine)

        return Step(enter, instruction.next_ip, instruction.flow_control, name)

    def _entry(self, name: str, module: Module, file: _File, word: int) -> int:
        """The loader binds a function only when it is first called."""
        bound = read_word(self._target.memory, module.bias + word)
        if bound != module.bias + int.from_bytes(file.image.read(word, WORD), "little"):
            return bound
        for each in filter(None, map(self._target.stacks.module_at, self._libraries)):
            other = _file(each.path, each.build_id)
            if other and (address := other.exported_function(name)):
                return each.bias + address
        return 0
