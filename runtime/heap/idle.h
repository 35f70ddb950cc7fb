// Slots that a burst of frees has left over. They come back span by span, lowest address first, so
// that the next burst of allocations is as close together as the first, and a small one does not
// wander over pages that were given back. LOCK_POOLS covers it all.
#pragma once

#include "heap/pools.h"

// Those of one pool and size.
struct idle_slots {
    size_t count;
    struct span_record *spans;  // those that have any, by `next_with_idle`
};

// The room that a span needs at `idle_bits`.
size_t idle_bits_bytes(size_t slot_count);
void idle_add(struct idle_slots *idle, const struct batch *batch);
void idle_forget(struct idle_slots *idle, struct span_record *span);
// Fills an empty batch as far as it can.
void idle_take(struct idle_slots *idle, struct batch *batch);
// Gives the pages between light slots back to the kernel.
void idle_drop_pages(const struct idle_slots *idle);
void idle_assert_sound(const struct idle_slots *idle);
