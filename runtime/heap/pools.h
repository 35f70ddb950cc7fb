// Free slots. A thread keeps a batch of each kind and size, and trades whole batches with the rest.
#pragma once

#include "base/assertions.h"
#include "heap/spans.h"

// A slot in two words. Keeping it whole spares the allocator a lookup by address.
struct packed_slot {
    uintptr_t address_and_class;
    struct block_record *block;
};

enum { BATCH_CAPACITY = 126 };

struct thread;

struct batch {
    struct batch *next;
    uint32_t count;
    uint32_t capacity;     // in a pool
    struct thread *freer;  // in a quarantine
    size_t weight;         // in a quarantine
    struct packed_slot slots[BATCH_CAPACITY];
};

INLINE struct packed_slot pack(struct slot slot)
{
    return (struct packed_slot){slot.address | (uintptr_t)slot.span->size_class << ADDRESS_BITS,
                                slot.block};
}

INLINE uintptr_t address_of(struct packed_slot slot)
{
    return slot.address_and_class & ADDRESS_MASK;
}

INLINE unsigned class_of(struct packed_slot slot)
{
    return slot.address_and_class >> ADDRESS_BITS;
}

enum pool {
    POOL_LIGHT,
    POOL_CLOSED,  // guarded slots without pages
    POOL_OPEN,    // guarded slots that have their pages already
    POOL_COUNT
};

struct slot_cache {
    struct batch *batches[POOL_COUNT][CLASS_COUNT];
};

// NULL if there is no memory.
struct batch *batch_new(void);
void batch_delete(struct batch *batch);

NOINLINE struct packed_slot pool_refill_and_take(struct slot_cache *cache, enum pool pool,
                                                 unsigned size_class);
NOINLINE void pool_spill_and_put(struct slot_cache *cache, enum pool pool, struct packed_slot slot);

// Its block is NULL if there is none, and no new span can be had either.
INLINE struct packed_slot pool_take(struct slot_cache *cache, enum pool pool, unsigned size_class)
{
    struct batch *batch = cache->batches[pool][size_class];
    if (likely(batch && batch->count))
        return batch->slots[--batch->count];
    return pool_refill_and_take(cache, pool, size_class);
}

// What pool_take will give next, if the thread has it at hand.
INLINE struct packed_slot pool_peek(const struct slot_cache *cache, enum pool pool,
                                    unsigned size_class)
{
    const struct batch *batch = cache->batches[pool][size_class];
    return batch && batch->count ? batch->slots[batch->count - 1] : (struct packed_slot){0};
}

INLINE void pool_put(struct slot_cache *cache, enum pool pool, struct packed_slot slot)
{
    ASSERT(slot.block->state != BLOCK_STATE_LIVE && class_of(slot) < CLASS_COUNT);
    struct batch *batch = cache->batches[pool][class_of(slot)];
    if (likely(batch && batch->count < batch->capacity))
        batch->slots[batch->count++] = slot;
    else
        pool_spill_and_put(cache, pool, slot);
}

// For a guarded span that is about to be unmapped. Batches may still have its slots.
void pools_forget_span(struct span_record *span);

// How many slots wait outside the threads' caches.
size_t pool_shared_slots(enum pool pool, unsigned size_class);

void pools_assert_sound(void);
