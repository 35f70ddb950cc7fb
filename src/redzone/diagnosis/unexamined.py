"""Names an event by what came with it, for when its process cannot be read or diagnosis fails."""

from redzone.abi.events import Event, Trigger
from redzone.abi.session import NearestBlock
from redzone.diagnosis import deaths, faults
from redzone.model import Block, Finding, Kind, Process, Stack
from redzone.wording import signal_name, sized


def bare_finding(event: Event, nearest: NearestBlock, hint: str) -> Finding | None:
    """None if its kind cannot be told."""
    kind = _kind(event, nearest)
    if kind is None:
        return None
    message, block = f"invalid use of {event.address:#x}", None
    if event.trigger == Trigger.SIGNAL:
        message = f"the program got {signal_name(event.signal)}"
    elif event.trigger == Trigger.UNDEFINED:
        message = "UBSan had a report"
    elif nearest.start:
        block = Block(
            nearest.start, nearest.size, event.address - nearest.start, bool(nearest.is_freed)
        )
        state = "freed" if block.freed else "live"
        message += f", at offset {block.offset:,} of {sized(block.size)} {state} block"
    stacks = {"error": Stack((), event.thread or None)}
    return Finding(kind, message, stacks, block, hints=(hint,), process=Process(event.pid, ()))


def _kind(event: Event, nearest: NearestBlock) -> Kind | None:
    match event.trigger:
        case Trigger.SIGNAL if not deaths.is_bad_access(event):
            return deaths.kind_of(event)
        case Trigger.FAULT | Trigger.RANGE | Trigger.DAMAGE if nearest.start:
            if nearest.is_freed:
                return Kind.HEAP_USE_AFTER_FREE
            if event.address < nearest.start:
                return Kind.HEAP_BUFFER_UNDERFLOW
            if event.address + max(event.size, 1) > nearest.start + nearest.size:
                return Kind.HEAP_BUFFER_OVERFLOW
        case Trigger.FAULT | Trigger.SIGNAL:
            return faults.evident_kind(event)
        case Trigger.CALLBACK:
            return Kind.USE_AFTER_UNMAP
        case Trigger.UNDEFINED:
            return Kind.UNDEFINED_BEHAVIOR
        case Trigger.OVERLAP:
            return Kind.OVERLAPPING_COPY
        case Trigger.INVALID_RELEASE:
            return Kind.DOUBLE_FREE if event.address == nearest.start else Kind.BAD_FREE
        case Trigger.MISMATCHED_RELEASE if nearest.start:
            is_same = event.facts.release.family == nearest.family
            return Kind.NEW_DELETE_TYPE_MISMATCH if is_same else Kind.ALLOC_DEALLOC_MISMATCH
    return None
