// Gives each distinct call stack a small id, in a few nanoseconds once it has been seen.
#pragma once

#include "threads/thread.h"

enum { FIRST_STACK = sizeof(struct stack_record) / sizeof(uint64_t) + 1 };

void depot_start(void);

// An entry point of the runtime, while it runs.
struct caller {
    const char *call;  // its name, at an address that no other entry point's has
    const uintptr_t *frame;
};

#define CALLER(name)                                        \
    ({                                                      \
        static const char call_[] = name;                   \
        (struct caller){call_, __builtin_frame_address(0)}; \
    })

enum stack_length { WHOLE_STACK, BRIEF_STACK };

// The stack of whoever called the entry point, with any Python frames that it runs.
stack_id depot_capture(struct recent_stacks *recent, struct caller caller,
                       enum stack_length length);

// From here on, only brief native stacks are added.
bool depot_is_nearly_full(void);
// The caller holds LOCK_STACKS.
stack_id depot_add_mixed(struct mixed_stack mixed, stack_id outer);

// Ids only grow.
stack_id depot_next_id(void);
// Stacks through this range, none of them older than `first`, get new ids from now on.
void depot_forget(stack_id first, uintptr_t start, uintptr_t end);

void depot_assert_sound(void);

INLINE struct stack_record *stack_record(stack_id id)
{
    return (struct stack_record *)(root.depot + (size_t)id * sizeof(uint64_t));
}

INLINE stack_id stack_after(stack_id id)
{
    return id + sizeof(struct stack_record) / sizeof(uint64_t) + stack_record(id)->count;
}
