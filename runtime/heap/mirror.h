// Keeps the heap's shadow in step with its blocks. A light slot is poisoned whenever no block is in
// it. Guarded and huge blocks need only their slack poisoned, and pages that wait for a block: the
// rest faults.
#pragma once

#include "lookup/shadow.h"
#include "lookup/slots.h"

NOINLINE void mirror_block_in_pages(uintptr_t start);

INLINE void mirror_new_block(struct slot slot, uintptr_t start, size_t size)
{
    if (!shadow_is_kept)
        return;
    if (likely(slot.span->kind == SPAN_KIND_LIGHT))
        shadow_allow(start, size);
    else
        mirror_block_in_pages(start);
}

INLINE void mirror_empty_slots(struct slot first, size_t count)
{
    if (shadow_is_kept && first.span->kind == SPAN_KIND_LIGHT)
        shadow_fill(first.address, count * first.span->slot_bytes, POISON_HEAP);
}

// Other threads may be using the heap meanwhile.
void mirror_existing_heap(void);
// Called as so many bytes of guarded slots are freed. Now and then, drops the shadow of dead ones.
void mirror_sweep_guarded(size_t freed_bytes);
