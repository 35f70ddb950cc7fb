// Pairs a native stack with the Python frames that it runs. The reporter interleaves the two.
#pragma once

#include "stacks/depot.h"
#include "stacks/python/archive.h"
#include "stacks/unwind.h"

struct python_position {
    uintptr_t thread;  // 0 where no Python is running
    uint64_t key;      // tells apart its frames, and the type of an object that is being freed
};

struct python_position mixed_stack_position(const struct recent_stacks *recent,
                                            struct caller caller, enum stack_length length);

// mixed_stack_of is likely to be called with these.
INLINE void mixed_stack_prefetch(struct python_position position, stack_id native)
{
    const struct archive_index *index = load_acquire(&archive_index);
    __builtin_prefetch(&index->entries[hash_combine(position.key, native) & index->mask]);
}

// `native` is the stack of `caller`. It is also the result when there is no room for more.
stack_id mixed_stack_of(struct python_position position, const struct recent_stacks *recent,
                        struct caller caller, stack_id native, enum stack_length length);

// The event's native frames were found from `innermost` on. The caller holds LOCK_STACKS.
void mixed_stack_into_event(struct event *event, struct unwinder innermost);

// NULL for a stack that has no Python frames.
INLINE const struct mixed_stack *mixed_stack_in(stack_id stack)
{
    const struct stack_record *record = stack_record(stack);
    return record->shared == MIXED_STACK ? (const struct mixed_stack *)(record + 1) : NULL;
}

// The return address of a native frame; 0 past the last.
INLINE uintptr_t stack_frame(stack_id stack, unsigned depth)
{
    const struct mixed_stack *mixed = mixed_stack_in(stack);
    const struct stack_record *record = stack_record(mixed ? mixed->native_stack : stack);
    return depth < record->count ? ((const uint64_t *)(record + 1))[depth] & ADDRESS_MASK : 0;
}
