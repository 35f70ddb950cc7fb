// The body of every allocation, inlined so that each entry point drops what it does not need.
#pragma once

#include "heap/births.h"
#include "heap/heap.h"
#include "heap/light.h"
#include "heap/observers.h"
#include "heap/policy.h"

INLINE void scribble_new(uintptr_t start, size_t bytes)
{
    fill(start, smaller(bytes, new_pattern.limit), new_pattern.byte);
}

INLINE void *hand_out(struct thread *thread, stack_id stack, struct request request,
                      struct placement place, enum outcome outcome)
{
    struct slot slot = place.slot;
    uintptr_t start = place.start;
    struct block_record *block = slot.block;
    // A small one is cleared anyway: an overrun of its neighbour may have reached it.
    bool is_fresh = slot.span->kind == SPAN_KIND_GUARDED ? place.has_fresh_pages
                                                         : block->state == BLOCK_STATE_UNUSED;
    bool is_zero = request.zeroed && request.size > root.page_bytes && is_fresh;
    ASSERT(thread->is_busy && block->state != BLOCK_STATE_LIVE &&
           block->state != BLOCK_STATE_CHANGING);
    ASSERT(slot_at(start).block == block && start + request.size <= slot_data_end(slot));
    ASSERT(!request.alignment || start % request.alignment == 0);
    store_release(&block->state, BLOCK_STATE_CHANGING);
    block->extent = request.size << OFFSET_BITS | (start - slot.address);
    block->allocated_stack = stack;
    block->allocated_thread = thread->number;
    block->family = request.family;
    block->flags = thread->new_block_flags;
    block->alignment_shift = request.family == FAMILY_MALLOC ? 0 : shift_of(request.alignment);
    redzones_write(zones_around(slot, start, request.size));
    mirror_new_block(slot, start, request.size);
    if (!request.zeroed)
        scribble_new(start, request.size);
    else if (!is_zero)
        fill(start, request.size, 0);
    store_release(&block->state, BLOCK_STATE_LIVE);
    thread->counters->outcomes[outcome]++;
    if (unlikely(heap_is_observed))
        observers_tell_allocated(start, request.size);
    births_note(start);
    return (void *)start;
}

NOINLINE void *allocate_large_or_guarded(struct thread *thread, struct caller caller,
                                         stack_id stack, const struct request *request,
                                         bool is_chosen);

// `stack` is the caller's, as deep as a light block's.
INLINE void *allocate(struct thread *thread, struct caller caller, stack_id stack,
                      struct request request)
{
    size_t room = request.size + request.room_to_grow;
    bool is_chosen = !request.room_to_grow && policy_chooses(thread, stack, request.size);
    if (likely(!is_chosen && (room | request.alignment) < LEAST_MOVED_BLOCK)) {
        struct placement place = light_take(thread, room, request.alignment);
        if (likely(place.slot.block))
            return hand_out(thread, stack, request, place, OUTCOME_NOT_CHOSEN);
    }
    struct request copy = request;
    return allocate_large_or_guarded(thread, caller, stack, &copy, is_chosen);
}
