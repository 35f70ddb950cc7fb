// Free slots. A thread keeps a batch of each kind and size, and trades whole batches with the rest.
#pragma once

#include "heap/span.h"

enum { BATCH_CAPACITY = 125 };

struct batch {
    struct batch *next;
    size_t count;
    size_t limit;  // a pool's batch: most slots; a quarantine's: the weight of those it has
    uintptr_t slots[BATCH_CAPACITY];
};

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

NOINLINE uintptr_t pool_refill_and_take(struct slot_cache *cache, enum pool pool,
                                        unsigned size_class);
NOINLINE void pool_spill_and_put(struct slot_cache *cache, enum pool pool, unsigned size_class,
                                 uintptr_t slot);

// 0 if there is none, and no new span can be had either.
INLINE uintptr_t pool_take(struct slot_cache *cache, enum pool pool, unsigned size_class)
{
    struct batch *batch = cache->batches[pool][size_class];
    if (likely(batch && batch->count))
        return batch->slots[--batch->count];
    return pool_refill_and_take(cache, pool, size_class);
}

INLINE void pool_put(struct slot_cache *cache, enum pool pool, unsigned size_class, uintptr_t slot)
{
    struct batch *batch = cache->batches[pool][size_class];
    if (likely(batch && batch->count < batch->limit))
        batch->slots[batch->count++] = slot;
    else
        pool_spill_and_put(cache, pool, size_class, slot);
}

// How many slots wait outside the threads' caches.
size_t pool_shared_slots(enum pool pool, unsigned size_class);
