"""Frames, registers and calls in the stopped program."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import gdb

from .client import Client, address_of, evaluated, setting

_MOST_FRAMES = 256
# What Linux leaves in rax for an interrupted wait: to go on with it, or to make the call again.
_RESUME_WAIT, _REPEAT_WAIT = -516, -514


def _is_arm() -> bool:
    return "aarch64" in gdb.newest_frame().architecture().name()


def _register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name)) % 2**64


def first_arguments() -> list[int]:
    """On entry to a function."""
    return [_register(name) for name in (("x0", "x1") if _is_arm() else ("rdi", "rsi"))]


def general_registers() -> list[int]:
    registers = gdb.newest_frame().architecture().registers("general")
    return [_register(each.name) for each in list(registers)[: 31 if _is_arm() else 16]]


def _frames() -> Iterator[Any]:
    frame = gdb.newest_frame()
    with contextlib.suppress(gdb.error):  # The stack may be smashed.
        for _ in range(_MOST_FRAMES):
            if frame is None:
                return
            yield frame
            frame = frame.older()


def frame_at(level: int) -> Any:
    return list(itertools.islice(_frames(), level + 1))[-1]


def is_in_system_call() -> bool:
    return not _is_arm() and _register("orig_rax") < 2**63


def _described(frame: Any) -> list[object]:
    table, pc = frame.find_sal().symtab, frame.pc()
    module = gdb.solib_name(pc) or gdb.current_progspace().filename
    return [pc, frame.name(), table and table.fullname(), module, frame.type() == gdb.INLINE_FRAME]


def select_users_frame(client: Client) -> int:
    """Returns its level. A frame in no module, as after a call through null, is nobody's."""
    frames = list(_frames())
    known = [[level, _described(each)] for level, each in enumerate(frames) if each.name()]
    level: int = client.ask("users_frame", known) or 0
    frames[level].select()
    return level


def keep_waiting() -> None:
    """After a signal handler the kernel cannot resume a sleep, and would cut it short."""
    if is_in_system_call() and _register("rax") == _RESUME_WAIT % 2**64:
        gdb.newest_frame().select()
        evaluated(f"$rax = {_REPEAT_WAIT}")


def call(function: str, *arguments: int) -> int:
    """One of the runtime's, on the selected thread."""
    listed = ", ".join(f"{each:#x}UL" for each in arguments)
    types = ", ".join(["unsigned long"] * len(arguments))
    expression = f"((unsigned long (*)({types})) {address_of(function):#x})({listed})"
    with setting("unwindonsignal", "on"):
        return evaluated(expression)
