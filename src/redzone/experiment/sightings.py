"""Decides whether what a watch has met is a use, and whether it is the user's."""

from functools import cached_property
from pathlib import Path

from redzone.abi.unset import LEAST_SENT_BYTES, Sighting, Watched
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.unset import addresses_at
from redzone.emulation.following import Follower, Passages, Position, Proof, Role, Use
from redzone.emulation.machine import Machine, StuckError
from redzone.emulation.program import Program
from redzone.inserted.watching.calls import ARGUMENT_REGISTERS
from redzone.owners.modules import is_mine
from redzone.target.memory import read_word

_FRAMES_A_VALUE_MAY_RETURN_TO = 4
_TELLING_RUN = 3
# Compilers make these of several tests for equality, whose order they may change.
_ONLY_TELL_EQUALITY = ("bcmp", "__memcmpeq")
_MOST_COMPARED = 2**16
_FILE = (0, 112)  # where glibc's FILE has `_flags` and `_fileno`
_IS_FILE_STREAM = 0x2000


class Inquiry:
    def __init__(
        self, evidence: Evidence, sighting: Sighting, fill: int, mine: tuple[Path, ...]
    ) -> None:
        self._evidence, self._sighting, self._fill, self._mine = evidence, sighting, fill, mine
        self._program = Program(evidence.target, [each for each in sighting.modules[::-1] if each])

    def _is_users(self, return_addresses: list[int]) -> bool:
        modules = (self._evidence.target.stacks.module_at(each - 1) for each in return_addresses)
        module = next((each for each in modules if not (each and each.acts_for_caller)), None)
        return module is not None and is_mine(module.path, self._mine)

    @cached_property
    def _memory_is_users(self) -> bool:
        evidence, sighting = self._evidence, self._sighting
        if block := evidence.target.heap.block_at(sighting.start):
            return evidence.is_users(block.allocated_stack, self._mine)
        if sighting.frame_end:
            return self._is_users(evidence.error_addresses[sighting.frame_depth :])
        return self._is_users([sighting.start + 1])

    def may_be_users(self) -> bool:
        addresses = self._evidence.error_addresses
        starts = range(_FRAMES_A_VALUE_MAY_RETURN_TO)
        return any(self._is_users(addresses[each:]) for each in starts) or self._memory_is_users

    def proof(self, steps: int, passages: Passages) -> Proof | None:
        try:
            is_load = self._sighting.watched <= Watched.LOW_HALF
            proof = self._proof_of_load(steps, passages) if is_load else self._proof_of_call()
        except StuckError:  # The process has gone.
            return None
        used_at = addresses_at(self._evidence, proof.use.position) if proof else []
        return proof if self._is_users(used_at) or self._memory_is_users else None

    def _machine(self) -> Machine:
        sighting, halves = self._sighting, list(self._sighting.vectors)
        return Machine(
            self._evidence.target.memory,
            self._evidence.error_addresses[0] - 1,
            sighting.registers,
            [high << 64 | low for low, high in zip(halves[::2], halves[1::2], strict=True)],
            sighting.flags,
            sighting.thread_pointer,
        )

    def _proof_of_load(self, steps: int, passages: Passages) -> Proof | None:
        seen = self._sighting
        load = seen.instruction, seen.start, seen.bytes
        return Follower(self._program, self._machine, *load, self._fill).prove(steps, passages)

    def _proof_of_call(self) -> Proof | None:
        sighting = self._sighting
        callee = self._program.step_at(sighting.instruction).callee
        if callee in _ONLY_TELL_EQUALITY and self._differ_in_set_bytes():
            return None
        if sighting.watched == Watched.SENT_ITEMS and not self._stream_has_descriptor():
            return None
        if sighting.watched >= Watched.SENT:
            role, run = Role.SENT, LEAST_SENT_BYTES
        else:
            role, run = Role.SEARCHED, _TELLING_RUN if sighting.bytes >= _TELLING_RUN else 1
        return Proof(Use(role, Position(sighting.instruction, (), 0), callee), range(run))

    def _stream_has_descriptor(self) -> bool:
        """To write to a stream that is kept in memory is only to copy."""
        stream = self._sighting.registers[ARGUMENT_REGISTERS[3]]
        flags, descriptor = (read_word(self._evidence.target.memory, stream + at) for at in _FILE)
        return bool(flags & _IS_FILE_STREAM) and not descriptor & 1 << 31

    def _differ_in_set_bytes(self) -> bool:
        *starts, size = (self._sighting.registers[each] for each in ARGUMENT_REGISTERS[:3])
        both = (self._evidence.target.memory.read(at, min(size, _MOST_COMPARED)) for at in starts)
        return any(self._fill not in (a, b) and a != b for a, b in zip(*both, strict=False))
