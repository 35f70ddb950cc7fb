#include "heap/quarantine.h"

#include "base/lock.h"
#include "base/os.h"
#include "heap/cgroup.h"
#include "heap/guarded.h"
#include "heap/huge.h"
#include "heap/light.h"
#include "heap/limits.h"
#include "heap/soundness.h"
#include "session/session.h"

static struct {
    struct batch *oldest, *newest;
    size_t weight, limit;
} queues[QUEUE_COUNT];

size_t quarantine_batch_weight[QUEUE_COUNT];
size_t quarantine_least_big_slot = SIZE_MAX;
bool quarantine_is_short;

void quarantine_start(void)
{
    if (!session_is_joined()) {
        size_t limit = cgroup_memory_limit((char[1]){0}, 1);
        options.memory_limit = smaller(options.memory_limit, limit / 4);
        options.quarantine_bytes = limit / 16;
    }
    limits_notice();
}

void quarantine_set_limits(void)
{
    // Light blocks hold memory while they wait. The others hold only addresses and page tables.
    size_t addresses = os_mapping_limit / 16;
    size_t memory =
        smaller(options.quarantine_bytes ? options.quarantine_bytes : SIZE_MAX, addresses);
    memory = smaller(memory, quarantine_is_short ? 256 * KB : SIZE_MAX);
    queues[QUEUE_LIGHT_SMALL].limit =
        smaller(memory, (size_t)SMALL_BLOCK_REACH * LIGHT_LEAST_WEIGHT);
    queues[QUEUE_LIGHT_LARGE].limit = smaller(memory, 16 * MB);
    queues[QUEUE_LIGHT_BIG].limit = smaller(memory, 256 * MB);
    if (options.asked_quarantine_bytes)
        queues[QUEUE_LIGHT_SMALL].limit = queues[QUEUE_LIGHT_LARGE].limit =
            queues[QUEUE_LIGHT_BIG].limit = options.asked_quarantine_bytes;
    queues[QUEUE_GUARDED_SMALL].limit = smaller(addresses, 2 * root.page_bytes * SMALL_BLOCK_REACH);
    queues[QUEUE_GUARDED_LARGE].limit = smaller(addresses, 2 * GB);
    queues[QUEUE_HUGE].limit = smaller(addresses, 8 * GB);
    for (int queue = 0; queue < QUEUE_HUGE; queue++)
        quarantine_batch_weight[queue] = queues[queue].limit / 64;
}

// Threads that took each other's slots would soon share every cache line of records and shadow.
static bool return_to_freer(struct thread *thread, enum queue queue, struct batch *batch)
{
    enum { MOST_RETURNED = 256 * KB };  // its freer may never come back for them
    struct thread *freer = batch->freer;
    if (freer == thread || queue > QUEUE_LIGHT_LARGE ||
        heap_of(freer)->returned_weight + batch->weight > MOST_RETURNED)
        return false;
    heap_of(freer)->returned_weight += batch->weight;
    batch->next = heap_of(freer)->returned;
    heap_of(freer)->returned = batch;
    return true;
}

static struct batch *take_oldest_beyond(struct thread *thread, enum queue queue, size_t limit)
{
    struct batch *oldest;
    lock_acquire(LOCK_QUARANTINE);
    if (queue <= QUEUE_LIGHT_LARGE && (oldest = heap_of(thread)->returned)) {
        heap_of(thread)->returned = oldest->next;
        heap_of(thread)->returned_weight -= oldest->weight;
    } else {
        do {
            oldest = queues[queue].oldest;
            if (!oldest || queues[queue].weight - oldest->weight < limit) {
                oldest = NULL;
                break;
            }
            queues[queue].oldest = oldest->next;
            queues[queue].weight -= oldest->weight;
        } while (return_to_freer(thread, queue, oldest));
    }
    lock_release(LOCK_QUARANTINE);
    return oldest;
}

static bool release_beyond(struct thread *thread, enum queue queue, size_t limit)
{
    bool released = false;
    for (struct batch *batch; (batch = take_oldest_beyond(thread, queue, limit)); released = true) {
        if (queue == QUEUE_HUGE)
            huge_recycle(batch);
        else if (queue >= QUEUE_GUARDED_SMALL)
            guarded_recycle(thread, batch);
        else
            light_recycle(thread, batch);
        batch_delete(batch);
    }
    return released;
}

void quarantine_rotate(struct thread *thread, enum queue queue)
{
    struct batch *full = heap_of(thread)->quarantined[queue];
    heap_of(thread)->quarantined[queue] = NULL;
    full->freer = thread;
    lock_acquire(LOCK_QUARANTINE);
    *(queues[queue].oldest ? &queues[queue].newest->next : &queues[queue].oldest) = full;
    queues[queue].newest = full;
    queues[queue].weight += full->weight;
    lock_release(LOCK_QUARANTINE);
    release_beyond(thread, queue, queues[queue].limit);
    if (IS_CHECKING_BUILD)
        soundness_assert_now_and_then();
}

bool quarantine_release_all(struct thread *thread, enum queue queue)
{
    bool has_own = heap_of(thread)->quarantined[queue];
    if (has_own)
        quarantine_rotate(thread, queue);
    return release_beyond(thread, queue, 0) || has_own;
}

void quarantine_assert_sound(void)
{
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        size_t weight = 0;
        for (const struct batch *batch = queues[queue].oldest; batch; batch = batch->next) {
            weight += batch->weight;
            ASSERT(batch->next || batch == queues[queue].newest);
            for (size_t i = 0; i < batch->count; i++) {
                struct slot slot = slot_at(address_of(batch->slots[i]));
                ASSERT(slot.block && slot.block == batch->slots[i].block &&
                       slot.block->state == BLOCK_STATE_FREED);
            }
        }
        ASSERT(weight == queues[queue].weight);
    }
}
