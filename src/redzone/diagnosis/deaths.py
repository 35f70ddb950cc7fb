"""The signals by which a program ends itself: aborts, arithmetic faults, illegal instructions."""

import re
import signal

from redzone.abi.events import Event
from redzone.diagnosis import exceptions, faults
from redzone.diagnosis.evidence import Evidence
from redzone.model import Finding, Kind
from redzone.target.memory import read_string
from redzone.wording import signal_name

_KINDS: dict[int, Kind] = {
    signal.SIGFPE: Kind.ARITHMETIC_FAULT,
    signal.SIGILL: Kind.ILLEGAL_INSTRUCTION,
    signal.SIGTRAP: Kind.ILLEGAL_INSTRUCTION,
}
# By si_code. x86-64 has one trap for both mistakes of an integer division.
_ARITHMETIC = {
    1: "integer division by zero, or of the most negative number by -1",
    2: "integer overflow",
    3: "floating-point division by zero",
    4: "floating-point overflow",
    5: "floating-point underflow",
    6: "inexact floating-point result",
    7: "invalid floating-point operation",
}
_LONGEST_TEXT = 4000


def kind_of(event: Event) -> Kind:
    return _KINDS.get(event.signal, Kind.ABORT)


def is_bad_access(event: Event) -> bool:
    return event.signal in (signal.SIGSEGV, signal.SIGBUS) and event.signal_code > 0


def death(evidence: Evidence) -> Finding:
    event = evidence.event
    kind, name = kind_of(event), signal_name(event.signal)
    if is_bad_access(event):
        return faults.fault(evidence)
    if event.signal_code > 0:
        return _from_processor(evidence, kind)
    if event.facts.death.sender != event.pid:
        hint = "the stack shows only what the thread was doing when the signal came"
        return evidence.finding(kind, f"process {event.facts.death.sender} sent {name}", hint)
    if event.signal != signal.SIGABRT:
        return evidence.finding(kind, f"the program raised {name}")
    return exceptions.uncaught(evidence) or evidence.finding(kind, _last_words(evidence))


def _from_processor(evidence: Evidence, kind: Kind) -> Finding:
    event = evidence.event
    if kind is Kind.ARITHMETIC_FAULT:
        return evidence.finding(kind, _ARITHMETIC.get(event.signal_code, "arithmetic fault"))
    return evidence.finding(
        kind,
        "trap or illegal instruction",
        "compilers put a trap for __builtin_trap, a failed check, or code that cannot be reached",
        "otherwise the code may be built for a newer processor, or the program jumped into data",
    )


def _last_words(evidence: Evidence) -> str:
    """glibc keeps what it printed for an assertion, or for a check of its own."""
    address = evidence.event.facts.death.last_words
    text = read_string(evidence.target.memory, address, _LONGEST_TEXT).strip() if address else ""
    if assertion := re.search(r"Assertion [`'](.*)' failed\.$", text, re.S):
        return f"assertion failed: {assertion[1]}"
    return f"abort: {text}" if text else "the program aborted"
