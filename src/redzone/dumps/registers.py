"""Turns the context that a signal handler gets into a thread's notes in a core."""

import os
import struct
from collections.abc import Callable
from typing import NamedTuple

from redzone.abi.process import ThreadState
from redzone.dumps.elf_core import SIGNAL_AND_THREAD, Note, note
from redzone.target.memory import Memory, read_word, read_words


class _Registers(NamedTuple):
    general: list[int]
    further_notes: bytes = b""


def _of_x86_64(memory: Memory, thread: ThreadState) -> _Registers:
    saved = "r8 r9 r10 r11 r12 r13 r14 r15 di si bp bx dx ax cx sp ip flags"
    values = dict(zip(saved.split(), read_words(memory, thread.context + 40, 18), strict=False))
    values["fs_base"] = thread.thread_pointer
    floating_point = memory.read(read_word(memory, thread.context + 224), 512).ljust(512, b"\0")
    return _Registers(_in_x86_64_order(values), note(Note.FLOATING_POINT, floating_point))


def _in_x86_64_order(values: dict[str, int]) -> list[int]:
    order = "r15 r14 r13 r12 bp bx r11 r10 r9 r8 ax cx dx si di call ip cs flags sp ss fs_base"
    values = {"call": 2**64 - 1, "cs": 0x33, "ss": 0x2B} | values
    return [values.get(name, 0) for name in order.split()] + [0] * 5


def _of_aarch64(memory: Memory, thread: ThreadState) -> _Registers:
    general = [*read_words(memory, thread.context + 184, 34), *[0] * 34][:34]
    saved = memory.read(thread.context + 472, 520).ljust(520, b"\0")
    floating_point = note(Note.FLOATING_POINT, saved[8:] + saved[:8] + bytes(8))
    pointer = note(Note.ARM_THREAD_POINTER, struct.pack("<Q", thread.thread_pointer))
    return _Registers(general, floating_point + pointer)


class _Processor(NamedTuple):
    elf_machine: int
    of_thread: Callable[[Memory, ThreadState], _Registers]
    of_sp_and_pc: Callable[[int, int], list[int]]


_PROCESSOR = {
    "x86_64": _Processor(62, _of_x86_64, lambda sp, pc: _in_x86_64_order({"sp": sp, "ip": pc})),
    "aarch64": _Processor(183, _of_aarch64, lambda sp, pc: [*[0] * 31, sp, pc, 0]),
}[os.uname().machine]
ELF_MACHINE = _PROCESSOR.elf_machine


def _notes(tid: int, signal: int, registers: _Registers) -> bytes:
    words = [*registers.general, bool(registers.further_notes)]
    status = SIGNAL_AND_THREAD.pack(signal, signal, tid) + struct.pack(f"<{len(words)}Q", *words)
    return note(Note.THREAD, status) + registers.further_notes


def held_thread_notes(memory: Memory, thread: ThreadState, signal: int) -> bytes:
    return _notes(thread.tid, signal, _PROCESSOR.of_thread(memory, thread))


def waiting_thread_notes(tid: int, sp: int, pc: int) -> bytes:
    return _notes(tid, 0, _Registers(_PROCESSOR.of_sp_and_pc(sp, pc)))
