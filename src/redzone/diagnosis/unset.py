"""Uses of memory that was never set, as a hunt's experiment proves them."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from redzone.abi.events import ERROR_FRAMES, Event
from redzone.abi.interceptors import as_written
from redzone.abi.unset import Sighting
from redzone.diagnosis import accesses
from redzone.diagnosis.evidence import Evidence
from redzone.emulation.following import Position, Proof, Role
from redzone.emulation.machine import RBP, RSP
from redzone.frames.function_names import bare_name
from redzone.model import Action, Block, Finding, Frame, Kind, Stack
from redzone.symbols.names import is_mangled, source_name
from redzone.symbols.objects import Activation, Named, name_of
from redzone.target.memory import read_string, read_word
from redzone.target.stacks import NOW
from redzone.wording import counted, sized

_USES = {
    Role.BRANCH: "a branch depends on {}",
    Role.JUMP: "the target of a jump depends on {}",
    Role.ADDRESS: "an address depends on {}",
    Role.ARGUMENT: "an argument of {callee} depends on {}",
    Role.SEARCHED: "{callee} reads {}",
    Role.SENT: "{callee} writes out {}",
}
_HINTS = {
    Role.SEARCHED: "terminate the string, or clear the whole object before it is filled in",
    Role.SENT: "clear it before it is filled in, or write only the part that is in use",
}
_WORD = 8
_HINT = "give it a value on every path, where it is declared or in each constructor"


_EvidenceOf = Callable[[Event], Evidence]


class _Origin(NamedTuple):
    words: str
    block: Block | None = None
    stack: Stack | None = None


def addresses_at(evidence: Evidence, position: Position) -> list[int]:
    """The stack that the thread will have there."""
    callers = evidence.error_addresses[1 + position.frames_left :]
    return [position.pc + 1, *position.return_addresses, *callers][:ERROR_FRAMES]


def _stack_at(evidence: Evidence, evidence_of: _EvidenceOf, position: Position) -> Stack:
    event, addresses = Event.from_buffer_copy(evidence.event), addresses_at(evidence, position)
    event.frames[: len(addresses)], event.frame_count = addresses, len(addresses)
    evaluators = int.from_bytes(event.evaluators, sys.byteorder) >> position.frames_left
    evaluators = (evaluators << len(position.return_addresses)) % 2**ERROR_FRAMES
    memoryview(event.evaluators).cast("B")[:] = evaluators.to_bytes(
        ERROR_FRAMES // 8, sys.byteorder
    )
    return evidence_of(event).error_stack


def _named(evidence: Evidence, sighting: Sighting, address: int) -> Named | None:
    """By the variables of the function that reads it, or of the one whose frame holds it."""
    addresses, depth = evidence.error_addresses, sighting.frame_depth
    frames = [(addresses[0] - 1, dict(enumerate(sighting.registers)), sighting.innermost_frame_end)]
    if sighting.frame_end and depth:
        registers = {RSP: sighting.frame_sp, RBP: sighting.frame_fp}
        frames.insert(0, (addresses[depth] - 1, registers, sighting.frame_end))
    block = evidence.target.heap.block_at(address)
    around = range(block.start, block.end) if block else range(0)
    for pc, registers, end in frames:
        if module := evidence.target.stacks.module_at(pc):
            activation = Activation(
                module.path,
                module.bias,
                pc,
                registers,
                end,
                lambda at: read_word(evidence.target.memory, at),
            )
            if named := name_of(activation, address, around):
                return named
    return None


def _declared(frames: tuple[Frame, ...], function: str | None, line: int | None) -> Stack:
    """Of those that are inlined in one another, from the function that has the variable."""
    outermost = next((at for at, each in enumerate(frames) if not each.inlined), 0)
    names = [(each.function or "").rpartition("::")[2] for each in frames[:outermost]]
    first = names.index(function) if function in names else outermost
    owner = frames[first : first + 1]
    return Stack((*(replace(each, line=line or each.line) for each in owner), *frames[first + 1 :]))


def _origin(
    evidence: Evidence,
    stack_at: Callable[[Position], Stack],
    sighting: Sighting,
    address: int,
    named: Named | None,
) -> _Origin:
    target = evidence.target
    if block := target.heap.block_at(address):
        words = f"at offset {address - block.start:,} of {accesses.a_block(block)}"
        return _Origin(words, evidence.described(block, address), evidence.allocation(block))
    if name := evidence.variable_at(address):
        return _Origin(f"in the global '{name}', to which it was copied")
    owner = Position(0, (), 0)
    if sighting.frame_end:
        depth = sighting.frame_depth
        owner = Position(evidence.error_addresses[depth] - 1, (), depth)
    frames = stack_at(owner).frames if owner.pc else ()
    if named and frames and (local := named.local):
        block_ = Block(local.start, local.size, address - local.start, variable=local.name)
        stack = _declared(frames, local.function, local.line)
        return _Origin(f"in the stack frame of {stack.frames[0].function}", block_, stack)
    for variable in target.shadow.locals_around(address) if target.shadow_offset else ():
        if variable.function and not variable.distance(address):
            block_ = Block(
                variable.start, variable.size, address - variable.start, variable=variable.name
            )
            stack = _declared(evidence.frames([variable.function + 1], NOW), None, variable.line)
            words = f"in the local variable '{variable.name}'"
            if named and named.expression == variable.name:
                words = f"in the stack frame of {stack.frames[0].function or 'a function'}"
            return _Origin(words, block_, stack)
    if not frames:
        return _Origin(f"at {address:#x}")
    stack = _declared(frames, None, None)
    return _Origin(f"in the stack frame of {stack.frames[0].function or 'a function'}", None, stack)


def _unset_half(evidence: Evidence, address: int, deciding: range) -> tuple[int, int]:
    """Of a word that may be a small struct; or else all of it."""
    half = _WORD // 2
    data, start = evidence.target.memory.read(address, _WORD), deciding.start // half * half
    is_half = len(set(data[start : start + half])) == 1 and data[0] != data[-1]
    return (address + start, half) if is_half and data[half - 1] != data[half] else (address, _WORD)


def _as_written(callee: str) -> str:
    return bare_name(source_name(callee)) if is_mangled(callee) else as_written(callee)


def unset_use(
    evidence: Evidence, evidence_of: _EvidenceOf, sighting: Sighting, proof: Proof
) -> Finding:
    """`evidence_of` gives that of another event in the same process."""
    stack_at = partial(_stack_at, evidence, evidence_of)
    use, address, size = proof.use, sighting.start, sighting.bytes
    is_range = use.role in (Role.SEARCHED, Role.SENT)
    named = _named(evidence, sighting, address + proof.deciding.start)
    if named and named.is_scalar and not is_range:
        address, size = named.start, named.size
    elif size == _WORD and not is_range:
        address, size = _unset_half(evidence, address, proof.deciding)
    origin = _origin(evidence, stack_at, sighting, address, named)
    what = f"{sized(size)} value that was never set"
    if is_range:
        what = f"{counted(size, 'byte')} that {'was' if size == 1 else 'were'} never set"
    name = ""
    if named:
        preposition = "in " if not named.is_scalar else "from " if is_range else ""
        name = f"{preposition}'{named.expression}', "
    callee = _as_written(use.callee) if use.callee else None
    message = f"{_USES[use.role].format(what, callee=callee)}: {name}{origin.words}"

    error = stack_at(use.position)
    stacks = {"error": replace(error, call=error.call or callee)}
    read = stack_at(Position(sighting.instruction, (), 0))
    lines = [[(each.file, each.line) for each in stack.frames] for stack in (read, error)]
    if lines[0] != lines[1]:
        stacks["read"] = read.where(Action.READ)
    if origin.stack:
        stacks["allocated"] = origin.stack
    hints = [_HINTS.get(use.role, _HINT)]
    if sighting.test_name:
        test = read_string(evidence.target.memory, sighting.test_name, 1024)
        hints.insert(0, f"this happened in the test {test.removesuffix(' (call)')}")
    return Finding(Kind.UNINITIALIZED_VALUE, message, stacks, origin.block, hints=tuple(hints))
