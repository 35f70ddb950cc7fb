"""Descriptors that were closed twice, used afterwards, taken from a stream or never closed."""

import os

from redzone.abi.handles import DescriptorRecord, Misuse
from redzone.diagnosis.evidence import Evidence
from redzone.model import Action, Finding, Kind
from redzone.target.memory import read_record

_NUMBER_IS_REUSED = (
    "had anything been opened in between, this would have hit that instead: "
    "set the variable to -1 when closing it"
)


def _described(number: int, record: DescriptorRecord) -> str:
    # The kernel names what has no path like "socket:[1234]" or "anon_inode:[eventfd]".
    name = os.fsdecode(record.name).removeprefix("anon_inode:")
    if not name.startswith("/"):
        name = name.partition(":[")[0].strip("[]")
    return f"descriptor {number} ({name})" if name else f"descriptor {number}"


def misuse(evidence: Evidence) -> Finding:
    event = evidence.event
    record = read_record(evidence.target.memory, DescriptorRecord, event.facts.misuse.records)
    record = record or DescriptorRecord()
    descriptor = _described(event.address, record)
    stacks = {"error": evidence.recorded_stack(event.blamed_stack, event.thread)}
    if (
        event.facts.misuse.kind in (Misuse.DOUBLE_CLOSE, Misuse.USE_AFTER_CLOSE)
        and record.closed_stack
    ):
        closed = evidence.recorded_stack(record.closed_stack, record.closed_thread)
        stacks["freed"] = closed.where(Action.CLOSED)
    if record.opened_stack:
        opened = evidence.recorded_stack(record.opened_stack, record.opened_thread)
        stacks["allocated"] = opened.where(Action.OPENED)

    match event.facts.misuse.kind:
        case Misuse.DOUBLE_CLOSE:
            kind, hint = Kind.DOUBLE_CLOSE, _NUMBER_IS_REUSED
            message = f"close of {descriptor}, which was already closed"
        case Misuse.USE_AFTER_CLOSE:
            kind, hint = Kind.USE_AFTER_CLOSE, _NUMBER_IS_REUSED
            message = f"{stacks['error'].call} on {descriptor} after it was closed"
        case Misuse.FOREIGN_CLOSE:
            owner, closer = (
                ("DIR", "closedir") if record.stream_is_directory else ("FILE", "fclose")
            )
            kind, hint = Kind.FOREIGN_CLOSE, f"{closer} closes the descriptor too: call only that"
            message = f"close of {descriptor}, which a {owner}* owns"
        case _:
            kind, hint = Kind.HANDLE_LEAK, "close it on every path, the early returns included"
            message = f"{descriptor} was never closed"
            del stacks["error"]
    return Finding(kind, message, stacks, hints=(hint,))
