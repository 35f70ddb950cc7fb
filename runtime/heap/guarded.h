// Guarded blocks: each has pages of its own between inaccessible ones, and loses them when freed.
#pragma once

#include "heap/thread_heap.h"
#include "stacks/depot.h"

// The pages that hold `room` bytes at this alignment, in bytes.
INLINE size_t guarded_data_bytes(size_t room, size_t alignment)
{
    size_t page = root.page_bytes;
    return round_up(larger(room, 1), page) + (larger(alignment, page) - page);
}

// Where a block goes in its pages: against the guard on the chosen side.
uintptr_t guarded_place(uintptr_t data, size_t data_bytes, size_t room, size_t alignment);

// If there is no place, `outcome` has the reason.
struct placement guarded_take(struct thread *thread, stack_id stack, size_t room, size_t alignment,
                              enum outcome *outcome);
void guarded_retire(struct thread *thread, struct slot slot);
void guarded_recycle(struct thread *thread, const struct batch *batch);
// Only in a process with one thread, whose quarantine is empty. False if there were none.
bool guarded_unmap_empty_spans(void);
struct span_record *guarded_new_span(unsigned size_class, size_t previous_bytes);
