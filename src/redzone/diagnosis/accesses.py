"""Reads and writes that miss a live heap block."""

from collections.abc import Collection

from redzone.abi.process import FREED_BYTE, REDZONE_BYTE
from redzone.diagnosis import hints
from redzone.diagnosis.access_words import BadAccess, negative_size, reported_access
from redzone.diagnosis.evidence import Evidence
from redzone.model import Finding, Kind
from redzone.target.heap import Heap, HeapBlock
from redzone.target.memory import read_words
from redzone.wording import counted, sized

_SLOTS_SEARCHED = 64
_FAR_BYTES = 1024


def a_block(block: HeapBlock) -> str:
    return f"a freed {block.size:,}-byte block" if block.is_freed else f"{sized(block.size)} block"


def intended_block(heap: Heap, address: int, pointers: Collection[int] = ()) -> HeapBlock | None:
    """The block that an access at `address` was most likely meant for."""

    def implausibility(block: HeapBlock) -> float:
        weight = 4.0 if address < block.start else 1.0  # Overruns are commoner than underruns.
        if block.is_freed:
            weight *= 4
        # That the program has its start at hand says most, though freed blocks' starts linger.
        if block.start in pointers:
            weight /= 16 if block.is_freed else 256
        elif address in block.slot and not block.is_guarded:
            weight /= 2
        return block.distance(address) * weight

    if (holder := heap.block_at(address)) and not holder.distance(address):
        return holder
    blocks = list(heap.blocks_around(address, _SLOTS_SEARCHED))
    if not any(block.distance(address) < _FAR_BYTES for block in blocks):
        blocks += filter(None, map(heap.block_at, pointers))
    return min(blocks, key=implausibility, default=None)


def pointers_at_hand(evidence: Evidence) -> set[int]:
    """What the registers and the innermost frames hold."""
    nearby = read_words(evidence.target.memory, evidence.event.stack_pointer - 64, 32)
    return {*evidence.event.registers, *nearby}


def classify(block: HeapBlock, address: int) -> Kind:
    # Lifetime outranks bounds: correcting the index would not make a freed block usable.
    if block.is_freed:
        return Kind.HEAP_USE_AFTER_FREE
    return Kind.HEAP_BUFFER_UNDERFLOW if address < block.start else Kind.HEAP_BUFFER_OVERFLOW


def bad_access(evidence: Evidence, block: HeapBlock, access: BadAccess) -> Finding:
    extent = range(block.start, block.end)
    if block.is_freed and (access.address in extent or access.address == block.start):
        message, bad = access.inside(extent, a_block(block)), range(access.address, access.end)
    else:
        message, bad = access.outside(extent, a_block(block)), access.bad_part(extent)
    finding = evidence.finding(
        classify(block, bad.start),
        message,
        block=block,
        address=bad.start,
        shown_bytes=bad.stop - bad.start,
    )
    return finding.changed(hints=tuple(hints.for_bad_access(finding, evidence.event.access)))


def stray_access(evidence: Evidence, address: int) -> Finding:
    message = f"{evidence.verb} at {address:#x}, in the heap but far from any block"
    return evidence.finding(Kind.WILD_ACCESS, message)


def bad_range(evidence: Evidence) -> Finding:
    """An instruction or a libc function was about to use a range that no live block holds."""
    access, heap = reported_access(evidence), evidence.target.heap
    # An index can jump into a neighbour's slot. A call was given a pointer that is in its block's.
    given = heap.block_at(access.address) if evidence.event.call else None
    block = given or intended_block(heap, access.address, pointers_at_hand(evidence))
    if block is None:
        return stray_access(evidence, access.address)
    return bad_access(evidence, block, access)


def damage(evidence: Evidence) -> Finding:
    """A pattern byte has changed, so the write is in the past."""
    address = evidence.event.address
    block = evidence.target.heap.block_at(evidence.event.facts.damaged_block)
    if block is None:
        message = f"write at {address:#x}, outside any live block"
        return evidence.finding(Kind.HEAP_BUFFER_OVERFLOW, message).changed(noticed_late=True)
    pattern = FREED_BYTE if block.is_freed and not evidence.event.inserts_checks else REDZONE_BYTE
    memory = evidence.target.memory
    if address < block.start:
        reach = min(address + 1 - block.slot.start, 64)
        run = memory.read(address + 1 - reach, reach)[::-1]
    else:
        run = memory.read(address, min(block.slot.stop - address, 64))
    size = max(len(run.partition(bytes([pattern]))[0]), 1)
    first = address + 1 - size if address < block.start else address
    access = BadAccess(first, size, f"write that changed {counted(size, 'byte')}")
    return bad_access(evidence, block, access).changed(noticed_late=True)


def overlapping_copy(evidence: Evidence) -> Finding:
    event = evidence.event
    if remark := negative_size(evidence):
        return evidence.finding(Kind.OVERLAPPING_COPY, f"source and destination overlap{remark}")
    first = max(event.address, event.facts.overlap.source)
    shared = (
        min(
            event.address + event.size,
            event.facts.overlap.source + event.facts.overlap.source_bytes,
        )
        - first
    )
    return evidence.finding(
        Kind.OVERLAPPING_COPY,
        f"{evidence.call}'s source and destination overlap by {counted(shared, 'byte')}",
        f"{evidence.call} may copy in any order; memmove is made for ranges that overlap",
        block=evidence.target.heap.block_at(event.address),
        address=first,
        shown_bytes=shared,
    )
