// The two halves of a release: claim the block, then retire it. A resize goes between them.
#pragma once

#include "base/glibc.h"
#include "heap/guarded.h"
#include "heap/heap.h"
#include "heap/huge.h"
#include "heap/light.h"
#include "heap/observers.h"
#include "heap/policy.h"

NOINLINE void report_release(enum trigger trigger, const char *call, uintptr_t address,
                             enum family family, size_t size, size_t alignment);
// For a block that has flags to act on, or damaged redzones.
NOINLINE void settle_unusual_block(uintptr_t address, const char *call);

// Of two threads that free a block at once, one must lose.
INLINE bool take_from_program(struct block_record *block)
{
    uint8_t live = BLOCK_STATE_LIVE;
    if (!glibc_has_one_thread())
        return replace_atomically(&block->state, &live, BLOCK_STATE_CHANGING);
    if (block->state != live)
        return false;
    store_release(&block->state, BLOCK_STATE_CHANGING);
    return true;
}

// False if there is no live block to release, and the program is to go on regardless.
INLINE bool claim(struct slot slot, const char *call, uintptr_t address, struct request believed)
{
    if (unlikely(heap_is_observed))
        observers_tell_released(address);
    if (unlikely(!slot.span || block_start(slot) != address || !take_from_program(slot.block))) {
        report_release(TRIGGER_INVALID_RELEASE, call, address, believed.family, believed.size,
                       believed.alignment);
        return false;
    }
    const struct block_record *block = slot.block;
    if (unlikely(block->family != believed.family ||
                 block->alignment_shift != shift_of(believed.alignment) ||
                 (believed.size != SIZE_UNKNOWN && believed.size != block_size(slot))))
        report_release(TRIGGER_MISMATCHED_RELEASE, call, address, believed.family, believed.size,
                       believed.alignment);
    if (unlikely(block->flags & (BLOCK_IS_WATCHED | BLOCK_WAS_REPROTECTED) ||
                 !redzones_are_whole(zones_of(slot))))
        settle_unusual_block(address, call);
    return true;
}

INLINE enum stack_length stack_length_for(struct slot slot)
{
    return slot.span && slot.span->kind == SPAN_KIND_LIGHT ? policy_light_stacks() : WHOLE_STACK;
}

INLINE void retire(struct thread *thread, stack_id stack, struct slot slot)
{
    ASSERT(thread->is_busy && slot.block->state == BLOCK_STATE_CHANGING);
    slot.block->freed_stack = stack;
    slot.block->freed_thread = thread->number;
    if (likely(slot.span->kind == SPAN_KIND_LIGHT))
        light_retire(thread, slot);
    else if (slot.span->kind == SPAN_KIND_GUARDED)
        guarded_retire(thread, slot_of(slot.address));
    else
        huge_retire(thread, slot_of(slot.address));
}
