// The heap's part of a thread's record.
#pragma once

#include "heap/quarantine.h"
#include "threads/thread.h"

struct thread_heap {
    struct batch *quarantined[QUEUE_COUNT];
    struct batch *returned;  // out of quarantine, for this thread to recycle
    size_t returned_weight;
    size_t bytes_crept;
    struct slot_cache cache;
};

INLINE struct thread_heap *heap_of(struct thread *thread)
{
    return (struct thread_heap *)thread->heap;
}

INLINE void quarantine_put(struct thread *thread, enum queue queue, struct slot slot, size_t weight)
{
    ASSERT(slot.block->state == BLOCK_STATE_FREED);
    struct batch *batch = heap_of(thread)->quarantined[queue];
    if (unlikely(!batch) && !(batch = heap_of(thread)->quarantined[queue] = batch_new()))
        return;
    batch->slots[batch->count++] = pack(slot);
    batch->weight += weight;
    if (unlikely(batch->count == BATCH_CAPACITY || batch->weight >= quarantine_batch_weight[queue]))
        quarantine_rotate(thread, queue);
}
