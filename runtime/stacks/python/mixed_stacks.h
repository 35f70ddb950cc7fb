// Pairs a native stack with the Python frames that it runs. The reporter interleaves the two.
#pragma once

#include "stacks/depot.h"
#include "stacks/python/frames.h"

bool mixed_stacks_start(void);

struct python_position {
    uintptr_t thread;
    struct frames_keys keys;
    struct mixed_stack mixed;
    stack_id outer;  // the part of the native stack that last came with these callers
    uint64_t hash;
};

// A capture has these steps. If either of the first two fails, the native stack is all there is.
bool mixed_stack_begin(struct python_position *position, const struct recent_stacks *recent,
                       struct caller caller, enum stack_length length);
// Fills in all but the native stack.
bool mixed_stack_recall(struct python_position *position, const struct recent_stacks *recent,
                        enum stack_length length);
void mixed_stack_prefetch(struct python_position *position);
// The result is the native stack when there is no room for more.
stack_id mixed_stack_of(const struct python_position *position, struct caller caller,
                        stack_id outer);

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
    if (mixed && depth >= record->count) {
        depth -= record->count - 1;
        record = stack_record(stack_record(stack)->parent);
    }
    return depth < record->count ? ((const uint64_t *)(record + 1))[depth] & ADDRESS_MASK : 0;
}
