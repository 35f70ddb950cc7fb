// Light blocks: packed between redzones, and checked by their patterns after the fact.
#pragma once

#include "heap/mirror.h"
#include "heap/patterns.h"
#include "heap/thread_heap.h"

enum {
    LIGHT_UNIT = 16,
    // Slots start this far past a multiple of 16, so that the least redzone is 8 bytes, not 16.
    LIGHT_SKEW = 8,
    LIGHT_SMALL_SLOT = 256,
    // Any slot weighs this much in quarantine: that of a 64-byte block.
    LIGHT_LEAST_WEIGHT = 80,
};

// The redzone on each side grows with the block.
INLINE size_t light_redzone(size_t size)
{
    return LIGHT_SKEW + (size <= 96 ? 0 : size <= 448 ? 16 : size <= 3968 ? 48 : 112);
}

// The slot size for a block with `room` bytes; more than LARGEST_SLOT if it cannot be light.
INLINE size_t light_slot_bytes(size_t room, size_t alignment)
{
    return larger(room, 1) + 2 * light_redzone(room) + (larger(alignment, LIGHT_UNIT) - LIGHT_UNIT);
}

// If so, huge pages waste little once the class is busy.
INLINE bool light_fills_pages(size_t slot_bytes)
{
    return slot_bytes <= SCRIBBLE_LIMIT;
}

// What the spans of each class have in common: their kind and sizes.
extern struct span_record light_classes[CLASS_COUNT];

INLINE struct slot light_unpack(struct packed_slot slot, unsigned size_class)
{
    return (struct slot){&light_classes[size_class], slot.block, address_of(slot)};
}

INLINE struct placement light_take(struct thread *thread, size_t room, size_t alignment)
{
    unsigned size_class =
        class_for((light_slot_bytes(room, alignment) + LIGHT_UNIT - 1) / LIGHT_UNIT);
    struct slot slot =
        light_unpack(pool_take(&heap_of(thread)->cache, POOL_LIGHT, size_class), size_class);
    // After a burst of frees, most slots in the pool have left the cache.
    struct packed_slot next = pool_peek(&heap_of(thread)->cache, POOL_LIGHT, size_class);
    __builtin_prefetch((void *)address_of(next), 1);
    __builtin_prefetch((void *)(address_of(next) + 64), 1);
    __builtin_prefetch(next.block, 1);
    uintptr_t start = slot.address + light_redzone(room);
    return (struct placement){slot, alignment > LIGHT_UNIT ? round_up(start, alignment) : start,
                              false};
}

INLINE void light_retire(struct thread *thread, struct slot slot)
{
    fill(slot.address, freed_pattern_bytes(slot), freed_pattern.byte);
    mirror_empty_slots(slot, 1);
    store_release(&slot.block->state, BLOCK_STATE_FREED);
    size_t bytes = slot.span->slot_bytes;
    enum queue queue = bytes <= LIGHT_SMALL_SLOT           ? QUEUE_LIGHT_SMALL
                       : bytes < quarantine_least_big_slot ? QUEUE_LIGHT_LARGE
                                                           : QUEUE_LIGHT_BIG;
    quarantine_put(thread, queue, slot, larger(bytes, LIGHT_LEAST_WEIGHT));
}

void light_recycle(struct thread *thread, const struct batch *batch);
// Makes the next slots usable, with the pattern that inserted checks look for. Returns how many of
// `count` to carve.
size_t light_prepare_unused(struct span_record *span, size_t count);
struct span_record *light_new_span(unsigned size_class, size_t previous_bytes);
