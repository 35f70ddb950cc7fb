// From any address to its block, in constant time and without a lock.
#pragma once

#include "base/common.h"

#define GRANULE_BYTES ((size_t)1 << GRANULE_SHIFT)

// Above this a block gets a mapping of its own.
#define LARGEST_SLOT MB

enum { CLASS_COUNT = 65, LEAF_ENTRIES = 1 << (LEAF_SHIFT - GRANULE_SHIFT) };

enum block_flag {
    BLOCK_IS_WATCHED = 1,       // its release matters: it is a link map, or has a lock in it
    BLOCK_WAS_REPROTECTED = 2,  // by the program
    BLOCK_WAS_EXCUSED = 4,      // the program went on after a finding; its guard may be open
    BLOCK_IS_NO_LEAK = 8,       // by the program's word, or because it has been reported as one
    BLOCK_HAD_SURPLUS = 16,     // of references, before its interpreter was finalized
    BLOCK_WAS_SEEN = 32,        // by `redzone leaks`
    BLOCK_REGROWTH = 64,        // the upper bits count small resizes in a row
};

struct slot {
    struct span_record *span;  // NULL outside the heap
    struct block_record *block;
    uintptr_t address;
};

extern struct span_record **span_map[1 << (ADDRESS_BITS - LEAF_SHIFT)];

INLINE struct span_record *span_at(uintptr_t address)
{
    if (unlikely(address >> ADDRESS_BITS))
        return NULL;
    struct span_record **leaf = span_map[address >> LEAF_SHIFT];
    return leaf ? leaf[(address >> GRANULE_SHIFT) % LEAF_ENTRIES] : NULL;
}

INLINE struct slot slot_number(struct span_record *span, size_t number)
{
    return (struct slot){span, (struct block_record *)span->blocks + number,
                         span->first_slot + number * span->slot_bytes};
}

INLINE struct slot slot_in(struct span_record *span, uintptr_t address)
{
    size_t number = ((unsigned __int128)(address - span->first_slot) * span->slot_reciprocal) >> 64;
    return slot_number(span, smaller(number, span->slot_count));
}

INLINE struct slot slot_at(uintptr_t address)
{
    struct span_record *span = span_at(address);
    return span ? slot_in(span, address) : (struct slot){0};
}

// For an address that is known to be in the heap.
INLINE struct slot slot_of(uintptr_t address)
{
    return slot_in(span_map[address >> LEAF_SHIFT][(address >> GRANULE_SHIFT) % LEAF_ENTRIES],
                   address);
}

INLINE size_t block_size(struct slot slot)
{
    return slot.block->extent >> OFFSET_BITS;
}

INLINE uintptr_t block_start(struct slot slot)
{
    return slot.address + slot.block->extent % (1 << OFFSET_BITS);
}

INLINE uintptr_t block_end(struct slot slot)
{
    return block_start(slot) + block_size(slot);
}

INLINE bool block_is_live(struct slot slot)
{
    return slot.span && slot.block->state == BLOCK_STATE_LIVE;
}

// A span of NULL unless `start` is that of a live block.
INLINE struct slot live_block(const void *start)
{
    struct slot slot = slot_at((uintptr_t)start);
    return block_is_live(slot) && block_start(slot) == (uintptr_t)start ? slot : (struct slot){0};
}

INLINE uintptr_t slot_data_end(struct slot slot)
{
    return slot.address + slot.span->data_bytes;
}

INLINE void block_set_flag(struct block_record *block, enum block_flag flag)
{
    __atomic_fetch_or(&block->flags, flag, __ATOMIC_RELAXED);
}

// How many bytes from `pointer` on belong to a live block; SIZE_MAX outside the heap.
INLINE size_t heap_room_at(const void *pointer)
{
    struct span_record *span = span_at((uintptr_t)pointer);
    if (!span)
        return SIZE_MAX;
    struct slot slot = slot_in(span, (uintptr_t)pointer);
    size_t offset = (uintptr_t)pointer - block_start(slot), size = block_size(slot);
    return likely(slot.block->state == BLOCK_STATE_LIVE && offset < size) ? size - offset : 0;
}

// Newest first, by `next`. Records are reused but stay listed: an unused one has no slots.
extern struct span_record *all_spans;

#define FOR_EACH_SPAN(span)                                         \
    for (struct span_record *span = load_acquire(&all_spans); span; \
         span = (struct span_record *)span->next)

#define FOR_EACH_SLOT(slot)                                                           \
    FOR_EACH_SPAN (span)                                                              \
        for (struct slot slot = slot_number(span, 0),                                 \
                         end_ = slot_number(span, load_acquire(&span->slots_carved)); \
             slot.block < end_.block; slot.block++, slot.address += span->slot_bytes)

// Those that have ever been handed out.
size_t spans_count_slots(void);
