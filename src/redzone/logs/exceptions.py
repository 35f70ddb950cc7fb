"""Describes C++ exceptions: each one as it is thrown, and the one that ends a program."""

from dataclasses import dataclass, replace
from typing import TextIO, cast

from redzone.abi.session import Event
from redzone.diagnosis.evidence import Evidence
from redzone.frames.function_names import short_name
from redzone.frames.ownership import users_frame
from redzone.model import Finding, Frame, Kind, Process, Stack
from redzone.reports.text import print_finding
from redzone.symbols.symbolizer import Symbolizer
from redzone.target.cxx_types import type_and_bases
from redzone.target.memory import Memory, read_string, read_word
from redzone.target.process import Target
from redzone.wording import place

_THROWING = {"__cxa_throw"}
_RETHROWING = {"__cxa_rethrow", "std::rethrow_exception"}
# An abort with none of these on its stack is the program's own, in a catch block.
_TERMINATING = {"std::terminate", "__cxa_call_terminate", "__gxx_personality_v0"}
_TERMINATING |= _THROWING | _RETHROWING
_STRING = "std::__cxx11::basic_string<char,"
_INTEGER_BYTES = {"short": 2, "int": 4, "long": 8, "long long": 8}
_LONGEST_TEXT = 4000


@dataclass(frozen=True)
class Uncaught:
    """Shown as a finding is, but not counted as one: the program's own death fails the run."""

    message: str
    stacks: dict[str, Stack]
    process: Process

    @property
    def note(self) -> str:
        frame = users_frame(self.stacks["error"].frames)
        where = f", thrown at {place(frame)}" if frame else ""
        return f"process {self.process.pid} aborted on an {self.message}{where}"

    def print(self, text: TextIO) -> None:
        label = cast(Kind, "uncaught exception")
        print_finding(Finding(label, self.message, self.stacks, process=self.process), text)


class CxxExceptions:
    def __init__(self) -> None:
        self._symbolizer = Symbolizer()

    def thrown(self, event: Event, memory: Memory) -> str:
        stack = Evidence(event, Target(memory, event.root), self._symbolizer).error_stack
        verb = "rethrew" if _beyond(stack, _RETHROWING) else "threw"
        frames = (_beyond(stack, _THROWING | _RETHROWING) or stack).frames
        thrower = frames[0] if frames else Frame(None, None, None, None)
        frame = users_frame(frames) or thrower
        inside = (
            ""
            if frame == thrower
            else f" (in {_function(thrower) if thrower.function else place(thrower)})"
        )
        exception = described(memory, event.address, event.other_address, event.size)
        return f"{place(frame)}: {_function(frame)} {verb} {exception}{inside}"

    def uncaught(self, event: Event, memory: Memory) -> Uncaught | None:
        evidence = Evidence(event, Target(memory, event.root), self._symbolizer)
        now = replace(evidence.error_stack, call=None)
        ending = _beyond(now, _TERMINATING)
        if ending is None:
            return None
        # Once the throwing frames are gone, the exception's own block tells where they were.
        thrown = _beyond(now, _THROWING) or _allocation(evidence)
        stacks = {"error": replace(thrown, role="thrown")} if thrown else {}
        if not thrown or users_frame(thrown.frames) != users_frame(ending.frames):
            role = "rethrown" if _beyond(now, _RETHROWING) else "could go no further"
            stacks["ended" if thrown else "error"] = replace(ending, role=role)
        process = Process(event.pid, evidence.target.command())
        exception = described(memory, event.address, event.other_address, event.size)
        return Uncaught(f"uncaught {exception}", stacks, process)


def _function(frame: Frame) -> str:
    return short_name(frame.function) if frame.function else "??"


def _beyond(stack: Stack, functions: set[str]) -> Stack | None:
    """What called the outermost of these functions, if any is on the stack."""
    names = ((frame.function or "").partition("(")[0] for frame in stack.frames)
    ends = [
        end for end, name in enumerate(names, 1) if name.removeprefix("__cxxabiv1::") in functions
    ]
    return replace(stack, frames=stack.frames[ends[-1] :], call=None) if ends else None


def _allocation(evidence: Evidence) -> Stack | None:
    block = evidence.target.heap.block_at(evidence.event.address)
    if block is None:  # The C++ library has a reserve for when memory runs out.
        return None
    stack = evidence.allocation(block)
    return _beyond(stack, {"__cxa_allocate_exception"})


def described(memory: Memory, thrown: int, type_info: int, what: int) -> str:
    """Its type, and its message or value."""
    name = next(type_and_bases(memory, type_info))
    name = "std::string" if name.startswith(_STRING) and name.endswith(">") else name
    if name in ("char const*", "char*", "std::string"):
        what = read_word(memory, thrown)
    text = read_string(memory, what, _LONGEST_TEXT) if what else ""
    if size := _INTEGER_BYTES.get(name.removeprefix("unsigned ")):
        data = memory.read(thrown, size)
        text = str(int.from_bytes(data, "little", signed=name in _INTEGER_BYTES))
    return f"{name}: {text}" if text else name
