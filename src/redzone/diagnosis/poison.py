"""Accesses that built-in checks have refused."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from redzone.abi.shadow import Poison
from redzone.diagnosis import accesses
from redzone.diagnosis.access_words import reported_access
from redzone.diagnosis.evidence import Evidence
from redzone.model import Block, Finding, Frame, Kind, Stack
from redzone.symbols.names import source_name
from redzone.target.heap import HeapBlock
from redzone.target.shadow import Variable
from redzone.target.stacks import NOW
from redzone.wording import sized

_IN_FRAME = (
    Poison.STACK_LEFT,
    Poison.STACK_MIDDLE,
    Poison.STACK_RIGHT,
    Poison.AFTER_RETURN,
    Poison.AFTER_SCOPE,
)
_ENDED = {
    Poison.AFTER_RETURN: (
        Kind.STACK_USE_AFTER_RETURN,
        "after its function returned",
        "a pointer to a local variable must not outlive the call: use the caller's, or the heap",
    ),
    Poison.AFTER_SCOPE: (
        Kind.STACK_USE_AFTER_SCOPE,
        "after its scope ended",
        "declare it in a scope that lasts as long as the pointer or reference does",
    ),
}


def poisoned_access(evidence: Evidence) -> Finding | None:
    address = evidence.event.facts.first_poisoned
    shadow = evidence.target.shadow
    poison = shadow.poison_at(address)
    block = evidence.target.heap.block_at(address)
    if poison in _IN_FRAME:
        return _in_frame(evidence, _nearest(shadow.locals_around(address), address), poison)
    if poison in (Poison.ALLOCA_LEFT, Poison.ALLOCA_RIGHT):
        return _in_frame(evidence, shadow.alloca_around(address), poison)
    is_inside_block = block is not None and not block.is_freed and address < block.end
    if evidence.target.heap.holds(address) and not is_inside_block:
        return accesses.bad_range(evidence)
    if poison == Poison.CONTAINER or (is_inside_block and poison != Poison.BY_PROGRAM):
        return _in_container(evidence, block)
    variable = _nearest(shadow.globals_around(address), address)
    if poison == Poison.NOT_INITIALISED:
        return _about(
            evidence,
            Kind.INITIALIZATION_ORDER_FIASCO,
            f"{evidence.verb} of {_described(variable)}, by the initialiser of another file",
            variable,
            "files are initialised in no fixed order: make it constinit, or a function's static",
        )
    if poison == Poison.GLOBAL and not (variable and variable.distance(address) == 0):
        return _outside(evidence, Kind.GLOBAL_BUFFER_OVERFLOW, variable)
    message = f"{evidence.verb} of memory that the program has poisoned"
    if variable:
        message += f", in {_described(variable)}"
    hint = "an annotated pool or arena marked it as not in use, with ASAN_POISON_MEMORY_REGION"
    if block is None:
        return _about(evidence, Kind.USE_AFTER_POISON, message, variable, hint)
    return evidence.finding(
        Kind.USE_AFTER_POISON,
        message,
        hint,
        block=block,
        address=address,
        shown_bytes=_bad_bytes(evidence),
    )


def _bad_bytes(evidence: Evidence) -> int:
    event = evidence.event
    return max(int(event.address + event.size - event.facts.first_poisoned), 1)


def _nearest(variables: Iterable[Variable], address: int) -> Variable | None:
    # Overruns are commoner than underruns.
    return min(
        variables,
        key=lambda each: each.distance(address) * (2 if address < each.start else 1),
        default=None,
    )


def _name(variable: Variable) -> str:
    """clang calls a static local of C FUNCTION.NAME."""
    return re.sub(r"^\w+\.(?=[^\W\d]\w*$)", "", source_name(variable.name))


def _described(variable: Variable | None) -> str:
    if variable is None:
        return "a variable"
    if not variable.name:
        return f"{sized(variable.size)} variable-length array or alloca"
    if variable.name.startswith(("*.LC", "<string literal>", ".str")):
        return f"{sized(variable.size)} string literal"
    if variable.name.startswith(("<unknown>", "ref.tmp", "agg.tmp", ".compoundliteral")):
        return f"{sized(variable.size)} temporary"
    sort = "local" if variable.function else "global"
    return f"'{_name(variable)}', {sized(variable.size)} {sort} variable"


def _in_frame(evidence: Evidence, variable: Variable | None, poison: int) -> Finding:
    address = evidence.event.facts.first_poisoned
    if poison in _ENDED:
        kind, when, hint = _ENDED[Poison(poison)]
        return _about(
            evidence, kind, f"{evidence.verb} of {_described(variable)}, {when}", variable, hint
        )
    is_before = address < variable.start if variable else poison == Poison.STACK_LEFT
    return _outside(
        evidence, Kind.STACK_BUFFER_UNDERFLOW if is_before else Kind.STACK_BUFFER_OVERFLOW, variable
    )


def _outside(evidence: Evidence, kind: Kind, variable: Variable | None) -> Finding:
    access = reported_access(evidence)
    if variable is None:
        message = f"{access.action} outside a variable{access.remark}"
    else:
        extent = range(variable.start, variable.start + variable.size)
        message = access.outside(extent, _described(variable))
    return _about(evidence, kind, message, variable)


def _about(
    evidence: Evidence, kind: Kind, message: str, variable: Variable | None, *hints: str
) -> Finding:
    finding = evidence.finding(kind, message, *hints)
    if variable is None:
        return finding
    address = evidence.event.facts.first_poisoned
    has_ended = kind in (Kind.STACK_USE_AFTER_RETURN, Kind.STACK_USE_AFTER_SCOPE)
    name = _name(variable) or "the array"
    declared = _declaration(evidence, variable)
    return finding.changed(
        block=Block(
            variable.start, variable.size, address - variable.start, has_ended, variable=name
        ),
        stacks=finding.stacks | ({"allocated": Stack((declared,))} if declared else {}),
        memory=evidence.memory_view(
            address,
            min(_bad_bytes(evidence), variable.start - address)
            if address < variable.start
            else _bad_bytes(evidence),
        ),
    )


def _declaration(evidence: Evidence, variable: Variable) -> Frame | None:
    if variable.function:
        function = evidence.frames([variable.function + 1], NOW)[-1]
        return replace(function, line=variable.line or function.line)
    module = evidence.target.stacks.module_at(variable.start)
    if not variable.file:
        return None
    file: str | None = variable.file
    line = variable.line
    # The compiler's own note has the path as it was typed, and in recent clang no line.
    if module and not (line and Path(variable.file).is_absolute()):
        found = evidence.declaration_in(module, variable.start, variable.file)
        file, line = found or (file, line)
    return Frame(_name(variable), file, line, module.path if module else None)


def _in_container(evidence: Evidence, block: HeapBlock | None) -> Finding:
    address = evidence.event.facts.first_poisoned
    return evidence.finding(
        Kind.CONTAINER_OVERFLOW,
        f"{evidence.verb} past a container's size, though within its capacity",
        "reserve() makes room but no elements, and clear() and pop_back() keep the room",
        block=block,
        address=address,
        shown_bytes=_bad_bytes(evidence),
    )
