"""Finds blocks by address."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass

from redzone.abi.process import (
    ADDRESS_BITS,
    GRANULE_SHIFT,
    LEAF_SHIFT,
    OFFSET_BITS,
    BlockRecord,
    BlockState,
    Root,
    SpanKind,
    SpanRecord,
)
from redzone.target.memory import Memory, read_record, read_word


@dataclass(frozen=True)
class HeapBlock:
    start: int
    size: int
    is_freed: bool
    is_guarded: bool
    slot: range  # the addresses that no other block can have
    family: int
    alignment: int  # of an over-aligned operator new, else 0
    allocated_stack: int
    allocated_thread: int
    freed_stack: int
    freed_thread: int

    @property
    def end(self) -> int:
        return self.start + self.size

    def distance(self, address: int) -> int:
        """0 inside; 1 for the bytes just before and just after."""
        return max(self.start - address, address - self.end + 1, 0)


class Heap:
    def __init__(self, memory: Memory, root: Root) -> None:
        self._memory, self._root = memory, root

    def _span_address(self, address: int) -> tuple[int, int]:
        """Those of the span map's leaf and of the record, or 0."""
        if address >> ADDRESS_BITS:
            return 0, 0
        leaf = read_word(self._memory, self._root.span_map + 8 * (address >> LEAF_SHIFT))
        entry = (address % (1 << LEAF_SHIFT)) >> GRANULE_SHIFT
        return leaf, leaf and read_word(self._memory, leaf + 8 * entry)

    def _span(self, address: int) -> SpanRecord | None:
        span = read_record(self._memory, SpanRecord, self._span_address(address)[1])
        return span if span and span.slot_bytes else None

    def holds(self, address: int) -> bool:
        return self._span(address) is not None

    def has_guards_around(self, address: int) -> bool:
        """Whether a page that is missing there is inaccessible, rather than not yet used."""
        span = self._span(address)
        return span is not None and span.kind == SpanKind.GUARDED

    def forbids(self, address: int) -> bool:
        """Whether the program would fault there. Cores and debuggers may show zeros instead."""
        span = self._span(address)
        if span is None or span.kind == SpanKind.LIGHT:
            return False
        block = next(self.blocks_around(address, 0), None)
        if block is None or block.is_freed:
            return True
        return block.is_guarded and address not in block.slot

    def is_damaged_at(self, address: int) -> bool:
        """Whether the records for `address` are such as the runtime never writes."""
        leaf, record = self._span_address(address)
        if not record:
            return bool(leaf) and not self._memory.read(leaf, 8)
        span = read_record(self._memory, SpanRecord, record)
        if span is None or not _is_sound(span, address):
            return True
        number = max(address - span.first_slot, 0) // span.slot_bytes
        if number >= span.slots_carved:
            return False
        at = span.blocks + number * ctypes.sizeof(BlockRecord)
        block = read_record(self._memory, BlockRecord, at)
        if block is None or block.state > BlockState.RECYCLED:
            return True
        return bool(sum(divmod(block.extent, 1 << OFFSET_BITS)) > span.slot_bytes)

    def blocks_around(self, address: int, reach: int) -> Iterator[HeapBlock]:
        """Those in the slot of `address` and `reach` slots each side of it, live or freed."""
        span = self._span(address)
        if span is None:
            return
        number = min(max(address - span.first_slot, 0) // span.slot_bytes, span.slots_carved)
        first, end = max(number - reach, 0), min(number + reach + 1, span.slots_carved)
        size = ctypes.sizeof(BlockRecord)
        data = self._memory.read(span.blocks + first * size, max(end - first, 0) * size)
        for index in range(len(data) // size):
            record = BlockRecord.from_buffer_copy(data, index * size)
            if BlockState.UNUSED < record.state <= BlockState.RECYCLED:
                yield _decode(span, span.first_slot + (first + index) * span.slot_bytes, record)

    def block_at(self, address: int) -> HeapBlock | None:
        """The block that starts at, or holds, `address`."""
        for block in self.blocks_around(address, 0):
            if address == block.start or block.distance(address) == 0:
                return block
        return None


def _is_sound(span: SpanRecord, address: int) -> bool:
    end = span.mapping + span.mapping_bytes
    return bool(
        span.kind <= max(SpanKind)
        and span.mapping <= min(address, span.first_slot) <= address < end < 1 << ADDRESS_BITS
        and 0 < span.data_bytes <= span.slot_bytes
        and span.slots_carved <= span.slot_count
        and span.first_slot + span.slot_count * span.slot_bytes <= end
    )


def _decode(span: SpanRecord, slot: int, record: BlockRecord) -> HeapBlock:
    size, offset = divmod(record.extent, 1 << OFFSET_BITS)
    return HeapBlock(
        start=slot + offset,
        size=size,
        is_freed=record.state >= BlockState.FREED,
        is_guarded=bool(span.has_guards),
        slot=range(slot, slot + span.data_bytes),
        family=record.family,
        alignment=1 << record.alignment_shift % 64 if record.alignment_shift else 0,
        allocated_stack=record.allocated_stack,
        allocated_thread=record.allocated_thread,
        freed_stack=record.freed_stack,
        freed_thread=record.freed_thread,
    )
