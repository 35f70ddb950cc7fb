"""free, delete and realloc of the wrong thing, or in the wrong way."""

from redzone.abi.process import Family
from redzone.diagnosis import accesses
from redzone.diagnosis.evidence import Evidence
from redzone.diagnosis.faults import pattern_origin
from redzone.diagnosis.operators import bypasses_our_operators
from redzone.model import Finding, Kind
from redzone.target.heap import HeapBlock
from redzone.wording import counted

_ALLOCATES: dict[int, str] = {Family.MALLOC: "malloc", Family.NEW: "new", Family.NEW_ARRAY: "new[]"}
_RELEASES: dict[int, str] = {
    Family.MALLOC: "free",
    Family.NEW: "delete",
    Family.NEW_ARRAY: "delete[]",
    Family.PYTHON: "PyMem_Free or PyObject_Free",
}
_SIZE_UNKNOWN = 2**64 - 1
_STACK_REACH = 8 * 1024 * 1024


def _call(evidence: Evidence) -> str:
    return evidence.call or _RELEASES.get(evidence.event.facts.release.family, "free")


def invalid_release(evidence: Evidence) -> Finding:
    address, call = evidence.event.address, _call(evidence)
    block = accesses.intended_block(evidence.target.heap, address)
    if block is None:
        return _release_outside_heap(evidence)
    if address == block.start:
        return evidence.finding(
            Kind.DOUBLE_FREE,
            f"{call} of a block that was already freed ({counted(block.size, 'byte')})",
            block=block,
            address=address,
        )
    offset = address - block.start
    if _is_after_array_count(evidence, block, offset):
        return _wrong_family(evidence, block)
    where = "before" if offset < 0 else "into" if offset < block.size else "from the start of"
    return evidence.finding(
        Kind.BAD_FREE,
        f"{call} of a pointer {counted(abs(offset), 'byte')} {where} {accesses.a_block(block)}",
        "only the pointer that the allocation returned may be freed: keep it, and move a copy",
        block=block,
        address=address,
        shown_bytes=1,
    )


def _is_after_array_count(evidence: Evidence, block: HeapBlock, offset: int) -> bool:
    """new[] stores a count before elements that have destructors, and delete[] looks for it."""
    if block.is_freed or abs(offset) not in (8, 16, 32, 64):
        return False
    is_array, released_as_array = (
        family == Family.NEW_ARRAY for family in (block.family, evidence.event.facts.release.family)
    )
    return is_array != released_as_array and is_array == (offset > 0)


def _release_outside_heap(evidence: Evidence) -> Finding:
    event, call = evidence.event, _call(evidence)
    hint = "only what malloc or new returned may be freed"
    if origin := pattern_origin(event.address, event):
        what = f"a pointer that was read from {origin[1]}"
        hint = "set every pointer in a new block, or use calloc, and read none from a freed one"
    elif 0 <= event.address - event.stack_pointer < _STACK_REACH:
        what = "an address on the stack"
    elif evidence.target.stacks.module_at(event.address):
        what = "a global variable or a string literal"
    else:
        what = "an address that was never allocated"
    return evidence.finding(Kind.BAD_FREE, f"{call} of {what} ({event.address:#x})", hint)


def mismatched_release(evidence: Evidence) -> Finding | None:
    event = evidence.event
    block = evidence.target.heap.block_at(event.address)
    if block is None:
        message = f"{_call(evidence)} does not match how {event.address:#x} was allocated"
        return evidence.finding(Kind.ALLOC_DEALLOC_MISMATCH, message)
    if bypasses_our_operators(evidence, block):
        return None
    if block.family != event.facts.release.family:
        return _wrong_family(evidence, block)
    if event.size not in (_SIZE_UNKNOWN, block.size):
        belief = f"as if it had {counted(event.size, 'byte')}"
    else:
        given = event.facts.release.alignment or "default"
        belief = f"with alignment {given}, not {block.alignment or 'default'}"
    return evidence.finding(
        Kind.NEW_DELETE_TYPE_MISMATCH,
        f"{_call(evidence)} of {accesses.a_block(block)} {belief}",
        "to delete an object through a pointer to its base class, make that destructor virtual",
        block=block,
        address=block.start,
    )


def _wrong_family(evidence: Evidence, block: HeapBlock) -> Finding:
    allocator = evidence.target.stacks.recorded(block.allocated_stack).call
    allocator = allocator or _ALLOCATES.get(block.family, "malloc")
    return evidence.finding(
        Kind.ALLOC_DEALLOC_MISMATCH,
        f"{_call(evidence)} of {accesses.a_block(block)} that came from {allocator}",
        f"what {allocator} returns is released by {_RELEASES.get(block.family, 'free')}",
        block=block,
        address=evidence.event.address,
    )
