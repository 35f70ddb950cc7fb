// Freed slots wait here, first in first out, before their addresses are used again. Each sort of
// block has its own queue, so that a few large ones do not flush out many small ones.
#pragma once

#include "heap/pools.h"

// How many later frees a small block outlasts.
enum { SMALL_BLOCK_REACH = 520000 };

enum queue {
    QUEUE_LIGHT_SMALL,
    QUEUE_LIGHT_LARGE,
    QUEUE_LIGHT_BIG,  // under a fuzzer, the blocks that would otherwise be guarded
    QUEUE_GUARDED_SMALL,
    QUEUE_GUARDED_LARGE,
    QUEUE_HUGE,
    QUEUE_COUNT
};

struct thread;

// The weight at which a thread hands its batch to the queue.
extern size_t quarantine_batch_weight[QUEUE_COUNT];

extern size_t quarantine_least_big_slot;
// Takes effect when the limits are next set.
extern bool quarantine_is_short;

void quarantine_start(void);
void quarantine_set_limits(void);
NOINLINE void quarantine_rotate(struct thread *thread, enum queue queue);
// When memory has run out. False if the queue had nothing to give back.
bool quarantine_release_all(struct thread *thread, enum queue queue);
void quarantine_assert_sound(void);
