"""C++ exceptions: what one is, and where the one that ends a program came from."""

from dataclasses import replace

from redzone.abi.events import ExceptionFacts
from redzone.diagnosis.evidence import Evidence
from redzone.frames.ownership import users_frame
from redzone.model import Action, Finding, Kind, Stack
from redzone.target.cxx_types import type_and_bases
from redzone.target.memory import Memory, read_string, read_word

THROWING = {"__cxa_throw"}
RETHROWING = {"__cxa_rethrow", "std::rethrow_exception"}
# An abort with none of these on its stack is the program's own, in a catch block.
_TERMINATING = {"std::terminate", "__cxa_call_terminate", "__gxx_personality_v0"}
_TERMINATING |= THROWING | RETHROWING
_STRING = "std::__cxx11::basic_string<char,"
_INTEGER_BYTES = {"short": 2, "int": 4, "long": 8, "long long": 8}
_LONGEST_TEXT = 4000


def uncaught(evidence: Evidence) -> Finding | None:
    """None if this abort is not for an exception."""
    event, now = evidence.event, replace(evidence.error_stack, call=None)
    ending = beyond(now, _TERMINATING)
    if ending is None or not (event.address or beyond(now, THROWING | RETHROWING)):
        return None
    # Once the throwing frames are gone, the exception's own block tells where they were.
    thrown = beyond(now, THROWING) or _allocation(evidence)
    stacks = {"error": thrown.where(Action.THROWN)} if thrown else {}
    if not thrown or users_frame(thrown.frames) != users_frame(ending.frames):
        action = Action.RETHROWN if beyond(now, RETHROWING) else Action.TERMINATED
        stacks["ended" if thrown else "error"] = ending.where(action)
    exception = "exception"  # A C++ library that is linked statically does not say which.
    if event.address:
        exception = described(evidence.target.memory, event.address, event.facts.death.thrown)
    return Finding(Kind.ABORT, f"uncaught {exception}", stacks)


def beyond(stack: Stack, functions: set[str]) -> Stack | None:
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
    return beyond(stack, {"__cxa_allocate_exception"})


def described(memory: Memory, thrown: int, facts: ExceptionFacts) -> str:
    """Its type, and its message or value."""
    name = next(type_and_bases(memory, facts.type_info))
    what = facts.what
    name = "std::string" if name.startswith(_STRING) and name.endswith(">") else name
    if name in ("char const*", "char*", "std::string"):
        what = read_word(memory, thrown)
    text = read_string(memory, what, _LONGEST_TEXT) if what else ""
    if size := _INTEGER_BYTES.get(name.removeprefix("unsigned ")):
        data = memory.read(thrown, size)
        text = str(int.from_bytes(data, "little", signed=name in _INTEGER_BYTES))
    return f"{name}: {text}" if text else name
