"""SIGSEGV and SIGBUS."""

import re
import signal

from redzone.abi.events import Access, Circumstance, Event, Trigger
from redzone.abi.process import (
    ADDRESS_BITS,
    FREED_BYTE,
    NEW_BYTE,
    PATTERN_OFFSET_BITS,
    REDZONE_BYTE,
)
from redzone.abi.shadow import SHADOW_GRANULE
from redzone.abi.unset import FILLS
from redzone.diagnosis import accesses, hints, unmapped
from redzone.diagnosis.access_words import access_at
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.instructions import faulting_range, pointers_used
from redzone.model import Finding, Kind
from redzone.target.heap import HeapBlock
from redzone.target.memory import read_words

_SENT_BY_KERNEL = 0x80  # x86-64 gives no address for a pointer beyond 48 bits
_UNMAPPED = 1  # SEGV_MAPERR
_SLACK = 64
_NULL_REACH = 64 * 1024
_BELOW_STACK_POINTER = 64 * 1024
_LARGEST_FRAME = 2**40

_PATTERNS = {
    NEW_BYTE: (Kind.UNINITIALIZED_POINTER, "heap memory that was never written"),
    FREED_BYTE: (Kind.HEAP_USE_AFTER_FREE, "a freed block"),
    REDZONE_BYTE: (Kind.HEAP_BUFFER_OVERFLOW, "just outside a block"),
}
_FILLS = dict.fromkeys(FILLS, (Kind.UNINITIALIZED_POINTER, "memory that was never written"))
_PATTERNS_OF_INSERTED_CHECKS = {
    **_FILLS,
    NEW_BYTE: _PATTERNS[NEW_BYTE],
    REDZONE_BYTE: (Kind.HEAP_USE_AFTER_FREE, "a freed block, or just outside one"),
}


def pattern_origin(pointer: int, event: Event) -> tuple[Kind, str] | None:
    """Where a pointer made of one of our patterns, perhaps plus an offset, was read from."""
    top = pointer.to_bytes(8)[: -PATTERN_OFFSET_BITS // 8]
    patterns = _PATTERNS_OF_INSERTED_CHECKS if event.inserts_checks else _PATTERNS
    if event.circumstances & Circumstance.EXPERIMENT:
        patterns = patterns | _FILLS
    return patterns.get(top[0]) if len(set(top)) == 1 else None


def _lacks_address(event: Event) -> bool:
    return bool(event.signal_code == _SENT_BY_KERNEL or event.address >> ADDRESS_BITS)


def may_be_misalignment(event: Event, finding: Finding) -> bool:
    """The processor refuses a misaligned pointer in the same way as an invalid one."""
    is_wild_fault = event.trigger == Trigger.FAULT and finding.kind is Kind.WILD_ACCESS
    return is_wild_fault and _lacks_address(event)


def evident_kind(event: Event) -> Kind | None:
    """What the address alone tells."""
    if _lacks_address(event):
        return None
    if event.address < _NULL_REACH:
        return Kind.NULL_DEREFERENCE
    is_below_stack = 0 <= event.stack_pointer - event.address <= _BELOW_STACK_POINTER
    return Kind.STACK_OVERFLOW if is_below_stack else None


def fault(evidence: Evidence) -> Finding:
    event, verb = evidence.event, evidence.verb
    if _lacks_address(event):
        return _impossible_pointer(evidence).changed(is_fatal=True)
    if evidence.target.heap.holds(event.address):
        return _in_heap(evidence)
    if evident_kind(event) is Kind.NULL_DEREFERENCE:
        how = "call" if event.access == Access.EXECUTE else verb
        offset = f", at offset {event.address:,}" if event.address else ""
        return evidence.finding(Kind.NULL_DEREFERENCE, f"{how} through a null pointer{offset}")
    has_stack = bool(evidence.target.memory.read(event.stack_pointer, 1))
    if has_stack and (released := unmapped.at_fault(evidence)):
        return released
    if _is_stack_overflow(evidence):
        return _stack_overflow(evidence)
    if event.signal == signal.SIGBUS:
        message = f"{verb} at {event.address:#x}, in a mapping that has nothing behind it"
        hint = "a mapped file may be shorter than its mapping, or its disk may be full"
        return evidence.finding(Kind.WILD_ACCESS, message, hint)
    if event.access == Access.EXECUTE:
        return evidence.finding(
            Kind.WILD_ACCESS, f"jump to {event.address:#x}, which holds no code"
        )
    if event.access == Access.WRITE and evidence.target.memory.read(event.address, 1):
        advice = ["string literals and const globals cannot be changed: copy the data first"]
        return evidence.finding(
            Kind.WILD_ACCESS,
            f"write to read-only memory at {event.address:#x}",
            *(advice if evidence.target.stacks.module_at(event.address) else []),
        )
    return evidence.finding(
        Kind.WILD_ACCESS, f"{verb} at {event.address:#x}, where the program has no usable memory"
    )


def _in_heap(evidence: Evidence) -> Finding:
    event = evidence.event
    block = accesses.intended_block(evidence.target.heap, event.address, set(event.registers))
    if block is None:
        return accesses.stray_access(evidence, event.address)
    if not block.is_freed and event.address in block.slot:
        why = (
            "holds data, not code"
            if event.access == Access.EXECUTE
            else "the program has protected"
        )
        message = f"{evidence.verb} in {accesses.a_block(block)} that {why}"
        return evidence.finding(Kind.WILD_ACCESS, message, block=block, address=event.address)
    if evidence.call and not block.is_freed and 0 < event.address - block.end < _SLACK:
        # libc works through a block in order, so it crossed the slack on its way to the guard.
        access = access_at(evidence, block.end)
    elif used := faulting_range(evidence):
        access = access_at(evidence, used.start, len(used))
    else:
        access = access_at(evidence, event.address)
    return accesses.bad_access(evidence, block, access)


def _is_stack_overflow(evidence: Evidence) -> bool:
    distance = evidence.event.address - evidence.event.stack_pointer
    if evident_kind(evidence.event) is Kind.STACK_OVERFLOW:
        return True
    # A large frame moves the stack pointer out of the stack first, and then writes above it.
    event, memory = evidence.event, evidence.target.memory
    was_unmapped = event.signal == signal.SIGSEGV and event.signal_code == _UNMAPPED
    has_grown = was_unmapped and bool(memory.read(event.address, 1))  # A debugger's read does that.
    return 0 < distance < _LARGEST_FRAME and (has_grown or not memory.read(event.stack_pointer, 1))


def _stack_overflow(evidence: Evidence) -> Finding:
    addresses = evidence.error_addresses
    if len(set(addresses)) * 2 < len(addresses):
        hint = "the same calls repeat: check that the recursion ends, and how deep it can get"
    else:
        hint = "look for a large local array, variable-length array or alloca; use the heap for it"
    return evidence.finding(Kind.STACK_OVERFLOW, "the thread ran out of stack", hint)


def _impossible_pointer(evidence: Evidence) -> Finding:
    used = pointers_used(evidence)
    how = "call" if used.is_call else "access"
    # A built-in check uses the pointer's eighth part, to find its shadow.
    suspects = [*used.values, *(each * SHADOW_GRANULE for each in used.values if each >> 61 == 0)]
    for pointer in suspects:
        if origin := pattern_origin(pointer, evidence.event):
            return _pointer_from_pattern(evidence, how, pointer, *origin)
    if re.search(r"\bdelete\s*\[\s*\]", hints.statement_of(evidence.error_stack)):
        return evidence.finding(
            Kind.ALLOC_DEALLOC_MISMATCH,
            "delete[] found no count of elements before the block, so it did not come from new[]",
            "what new returns is released by delete",
        )
    return evidence.finding(
        Kind.WILD_ACCESS,
        f"{how} through an invalid pointer, or one that is misaligned for its instruction",
        "the pointer may have been overwritten with other data, such as text",
    )


def _pointer_from_pattern(
    evidence: Evidence, how: str, pointer: int, kind: Kind, origin: str
) -> Finding:
    message = f"{how} through a pointer that was read from {origin} ({pointer:#x})"
    if kind is not Kind.UNINITIALIZED_POINTER:
        hint = "that read came earlier: unless it was reported or suppressed, no check was there"
        return evidence.finding(kind, message, hint)
    if evidence.event.circumstances & Circumstance.EXPERIMENT:  # It may have been a local.
        return evidence.finding(kind, message, "give the pointer a value on every path")
    hint = "malloc and new leave memory as it is: set every pointer in it, or use calloc"
    sources = _unwritten_pointers_at_hand(evidence, pointer >> 56)
    if len(sources) != 1:
        return evidence.finding(kind, message, hint)
    ((block, address),) = sources.items()
    guess = f"it probably came from offset {address - block.start:,} of the block shown above"
    return evidence.finding(kind, message, guess, hint, block=block, address=address, shown_bytes=8)


def _unwritten_pointers_at_hand(evidence: Evidence, fill: int) -> dict[HeapBlock, int]:
    """Live blocks with such a word that the registers or the innermost frames point at."""
    memory, unwritten = evidence.target.memory, int.from_bytes(bytes([fill]) * 8)
    found = {}
    for pointer in accesses.pointers_at_hand(evidence):
        block = evidence.target.heap.block_at(pointer)
        if block and not block.is_freed and _is_from_users_code(evidence, block):
            words = read_words(memory, block.start, min(block.size // 8, 512))
            if unwritten in words:
                found[block] = block.start + 8 * words.index(unwritten)
    return found


def _is_from_users_code(evidence: Evidence, block: HeapBlock) -> bool:
    """Rules out the likes of stdio's buffers, which are mostly unwritten too."""
    addresses = evidence.target.stacks.recorded(block.allocated_stack).return_addresses
    module = evidence.target.stacks.module_at(addresses[0]) if addresses else None
    return module is not None and not module.acts_for_caller
