// Slots that a burst of frees has left over. They come back in the order of their addresses, so
// that the next burst of allocations is as close together as the first. LOCK_POOLS covers it all.
#pragma once

#include "heap/pools.h"

// Those of one pool and size.
struct idle_slots {
    size_t count;
    struct span_record *newest_span;  // the others follow by `older`
    struct span_record *span;         // where the search goes on
    size_t word;
};

void idle_add(struct idle_slots *idle, const struct batch *batch);
// Fills an empty batch as far as it can.
void idle_take(struct idle_slots *idle, struct batch *batch);
// Gives the pages between light slots back to the kernel.
void idle_drop_pages(const struct idle_slots *idle);
