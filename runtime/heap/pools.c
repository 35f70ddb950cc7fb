#include "heap/pools.h"

#include "base/lock.h"
#include "base/os.h"
#include "heap/guarded.h"
#include "heap/idle.h"
#include "heap/light.h"

// So many wait whole, as their slots are still in the processor's cache.
enum { WARM_BATCHES = 4 };

static struct shared_pool {
    struct batch *batches;
    size_t slots;  // in those
    struct idle_slots idle;
    size_t trimmed_slots;  // those that have been idle since the last trim
    size_t handed_out;
    struct span_record *first_span, *newest_span;
} shared[POOL_COUNT][CLASS_COUNT];

static struct batch *empty_batches;

struct batch *batch_new(void)
{
    lock_acquire(LOCK_POOLS);
    struct batch *batch = empty_batches;
    if (batch)
        empty_batches = batch->next;
    lock_release(LOCK_POOLS);
    if (!batch && !(batch = metadata_allocate(sizeof *batch)))
        return NULL;
    batch->next = NULL;
    batch->weight = batch->count = batch->capacity = 0;
    return batch;
}

void batch_delete(struct batch *batch)
{
    lock_acquire(LOCK_POOLS);
    batch->next = empty_batches;
    empty_batches = batch;
    lock_release(LOCK_POOLS);
}

size_t pool_shared_slots(enum pool pool, unsigned size_class)
{
    return shared[pool][size_class].slots;
}

void pools_forget_span(struct span_record *span)
{
    idle_forget(&shared[POOL_CLOSED][span->size_class].idle, span);
}

static struct batch *new_batch_for(enum pool pool, unsigned size_class)
{
    // So that one thread does not sit on much memory.
    size_t unit = pool == POOL_LIGHT ? LIGHT_UNIT : root.page_bytes;
    struct batch *batch = batch_new();
    if (batch)
        batch->capacity = smaller(BATCH_CAPACITY, 1 + 256 * KB / (class_units(size_class) * unit));
    return batch;
}

// The heap is growing, so give back what sizes that have gone out of use are holding.
static void trim_idle_classes(void)
{
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        struct shared_pool *pool = &shared[POOL_LIGHT][size_class];
        size_t newly_idle = pool->idle.count - pool->trimmed_slots;
        if (newly_idle * class_units(size_class) * LIGHT_UNIT > 4 * MB &&
            newly_idle > pool->trimmed_slots / 4) {
            idle_drop_pages(&pool->idle);
            pool->trimmed_slots = pool->idle.count;
        }
    }
}

static void carve(struct batch *batch, enum pool pool, unsigned size_class)
{
    struct span_record **newest = &shared[pool][size_class].newest_span, *span = *newest;
    if (!span || span->slots_carved >= span->slot_count) {
        trim_idle_classes();
        size_t previous_bytes = span ? span->mapping_bytes : 0;
        span = pool == POOL_LIGHT ? light_new_span(size_class, previous_bytes)
                                  : guarded_new_span(size_class, previous_bytes);
        if (!span)
            return;
        if (!*newest)
            shared[pool][size_class].first_span = span;
        *newest = span;
    }
    batch->count = smaller(batch->capacity, span->slot_count - span->slots_carved);
    if (pool == POOL_LIGHT)
        batch->count = light_prepare_unused(span, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        batch->slots[batch->count - 1 - i] = pack(slot_number(span, span->slots_carved + i));
    store_release(&span->slots_carved, span->slots_carved + batch->count);
}

static void notice_demand(enum pool pool, unsigned size_class, size_t slots)
{
    enum { BUSY = 40000 };
    struct shared_pool *from = &shared[pool][size_class];
    bool was_busy = from->handed_out >= BUSY;
    if ((from->handed_out += slots) < BUSY || was_busy)
        return;
    metadata_use_huge_pages();
    if (pool == POOL_LIGHT && from->first_span && light_fills_pages(from->first_span->slot_bytes))
        os_use_huge_pages(from->first_span->mapping, from->first_span->mapping_bytes);
}

struct packed_slot pool_refill_and_take(struct slot_cache *cache, enum pool pool,
                                        unsigned size_class)
{
    struct shared_pool *from = &shared[pool][size_class];
    struct batch **batch = &cache->batches[pool][size_class];
    if (pool == POOL_OPEN && !from->slots)
        return (struct packed_slot){0};
    lock_acquire(LOCK_POOLS);
    if (from->batches) {
        if (*batch)
            batch_delete(*batch);
        *batch = from->batches;
        from->batches = (*batch)->next;
        from->slots -= (*batch)->count;
    } else if (pool != POOL_OPEN && (*batch || (*batch = new_batch_for(pool, size_class)))) {
        if (from->idle.count)
            idle_take(&from->idle, *batch);
        else
            carve(*batch, pool, size_class);
        from->trimmed_slots = smaller(from->trimmed_slots, from->idle.count);
    }
    notice_demand(pool, size_class, *batch ? (*batch)->count : 0);
    lock_release(LOCK_POOLS);
    return *batch && (*batch)->count ? (*batch)->slots[--(*batch)->count] : (struct packed_slot){0};
}

void pool_spill_and_put(struct slot_cache *cache, enum pool pool, struct packed_slot slot)
{
    unsigned size_class = class_of(slot);
    struct shared_pool *to = &shared[pool][size_class];
    struct batch **batch = &cache->batches[pool][size_class];
    lock_acquire(LOCK_POOLS);
    if (*batch && pool != POOL_OPEN && to->slots >= WARM_BATCHES * (*batch)->capacity) {
        idle_add(&to->idle, *batch);
        (*batch)->count = 0;
    } else {
        if (*batch) {
            (*batch)->next = to->batches;
            to->batches = *batch;
            to->slots += (*batch)->count;
        }
        *batch = new_batch_for(pool, size_class);
    }
    lock_release(LOCK_POOLS);
    if (*batch)
        (*batch)->slots[(*batch)->count++] = slot;
}

static void assert_pool_sound(const struct shared_pool *pool, unsigned size_class)
{
    size_t slots = 0;
    for (const struct batch *batch = pool->batches; batch; batch = batch->next) {
        ASSERT(batch->count <= batch->capacity && batch->capacity <= BATCH_CAPACITY);
        slots += batch->count;
        for (const struct packed_slot *slot = batch->slots; slot < &batch->slots[batch->count];
             slot++)
            ASSERT(class_of(*slot) == size_class && slot->block->state != BLOCK_STATE_LIVE);
    }
    ASSERT(slots == pool->slots);
    idle_assert_sound(&pool->idle);
}

void pools_assert_sound(void)
{
    for (enum pool pool = 0; pool < POOL_COUNT; pool++) {
        for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
            assert_pool_sound(&shared[pool][size_class], size_class);
    }
}
