"""Answers gdb's questions. gdb's own Python lacks our packages, so it starts this process.

Each message is a line of JSON. gdb sends a question with its arguments and process, serves any
number of {"read": [address, size]} with a string of hex, and gets {"answer"} or {"error"}.
"""

import contextlib
import io
import json
import sys
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from redzone.abi.events import ExceptionFacts
from redzone.diagnosis.exceptions import described
from redzone.errors import RedzoneError
from redzone.frames.function_names import short_name
from redzone.frames.ownership import blamed_frame, users_frame
from redzone.inspection import answers, questions
from redzone.inspection.subject import Subject, subject_at
from redzone.model import Frame, Stack
from redzone.plain_text import printable
from redzone.reports.text import finding_text
from redzone.target.cxx_types import type_and_bases
from redzone.target.mappings import Mapping, mapping_at, parse_mappings
from redzone.wording import place, thread_name


def _send(message: object) -> None:
    print(json.dumps(message), flush=True)


class _GdbMemory:
    """gdb can read what the program cannot, and even grows a full stack by trying."""

    def __init__(self, local_pid: int | None) -> None:
        self._readable: list[Mapping] = []
        with contextlib.suppress(OSError):
            listing = Path(f"/proc/{local_pid}/maps").read_bytes() if local_pid else b""
            self._readable = [
                each for each in parse_mappings(listing) if each.permissions[0] == "r"
            ]

    def read(self, address: int, size: int) -> bytes:
        if self._readable and mapping_at(self._readable, address) is None:
            return b""
        _send({"read": [address, size]})
        return bytes.fromhex(json.loads(sys.stdin.readline() or '""'))


def _frame(frame: Frame) -> dict[str, Any]:
    function = printable(short_name(frame.function or "??"))
    return {
        "title": f"{function} at {printable(place(frame))}",
        "file": frame.file,
        "line": frame.line,
    }


def _why(subject: Subject) -> str:
    finding = questions.finding_of(subject)
    return (
        finding_text(finding) if finding else "redzone: the program has not stopped for a finding\n"
    )


def _stop(subject: Subject) -> dict[str, Any] | None:
    finding = questions.finding_of(subject)
    return {"headline": printable(f"{finding.message} [{finding.kind}]")} if finding else None


def _users_frame(subject: Subject, frames: list[list[Any]]) -> int | None:
    """Its level among gdb's, which come as address, function, file, module and being inlined."""
    candidates = [
        (level, Frame(function, file, None, module, inlined=inlined))
        for level, (address, function, file, module, inlined) in frames
        if address not in subject.target.runtime
    ]
    named = [frame for _, frame in candidates]
    own = users_frame([frame for frame in named if frame.file]) or users_frame(named)
    return next((level for level, frame in candidates if own is None or frame is own), None)


def _heap(subject: Subject, address: int) -> str:
    text = io.StringIO()
    answers.print_block(questions.facts_at(subject, address), text)
    return text.getvalue().rstrip() + "\n"


def _memory(subject: Subject, address: int, size: int) -> str:
    text = io.StringIO()
    facts = questions.facts_at(subject, address, size)
    text.write(f"{printable(facts.message)}\n")
    answers.print_memory(facts, text)
    return text.getvalue()


def _walk(name: str, stack: Stack) -> dict[str, Any]:
    own = blamed_frame(stack)
    call = f" by {stack.call}" if stack.call else ""
    thread = f" on {thread_name(stack.thread)}" if stack.thread else ""
    return {
        "title": printable(f"{name}{call}{thread}"),
        "frames": list(map(_frame, stack.frames)),
        "level": stack.frames.index(own) if own else 0,
    }


def _history(subject: Subject, address: int) -> dict[str, Any]:
    facts = questions.facts_at(subject, address)
    stacks = {name: _walk(name, stack) for name, stack in facts.stacks.items()}
    return {
        "message": printable(facts.message),
        "stacks": stacks,
        "hints": list(map(printable, facts.hints)),
    }


def _is_of_type(subject: Subject, type_info: int, globs: list[str]) -> bool:
    """A name needs no namespace."""
    return any(
        name == glob or fnmatchcase(name, glob) or fnmatchcase(name, f"*::{glob}")
        for name in type_and_bases(subject.memory, type_info)
        for glob in globs
    )


def _exception(subject: Subject, thrown: int, type_info: int, message: int) -> str:
    return printable(described(subject.memory, thrown, ExceptionFacts(type_info, message)))


_QUESTIONS: dict[str, Callable[..., object]] = {
    "why": _why,
    "stop": _stop,
    "users_frame": _users_frame,
    "heap": _heap,
    "memory": _memory,
    "history": _history,
    "is_of_type": _is_of_type,
    "exception": _exception,
}
_ABOUT_A_THROW = ("is_of_type", "exception", "users_frame")


def serve() -> None:
    while line := sys.stdin.readline():
        request = json.loads(line)
        try:
            # Those about a throw come often, and follow only sound pointers.
            is_careful = request["is_local"] and request["question"] not in _ABOUT_A_THROW
            memory = _GdbMemory(request["pid"] if is_careful else None)
            subject = subject_at(memory, request["signpost"], request["pid"])
            _send({"answer": _QUESTIONS[request["question"]](subject, *request["arguments"])})
        except RedzoneError as error:
            _send({"error": printable(f"{error}: {error.hint}" if error.hint else str(error))})
