// Gives each distinct call stack a small id, in a few nanoseconds once it has been seen.
#pragma once

#include "base/common.h"

typedef uint32_t stack_id;  // 0: unknown

void depot_start(void);

// `call` names the entry point, and differs in address between entry points. `frame` is its frame.
stack_id depot_capture(const char *call, const uintptr_t *frame);

// The stack of whoever called the function that this appears in.
#define CAPTURE_STACK(name)                               \
    ({                                                    \
        static const char call_[] = name;                 \
        depot_capture(call_, __builtin_frame_address(0)); \
    })

// Stacks through this range get new ids from now on. Returns the lowest of them.
stack_id depot_forget(uintptr_t start, uintptr_t end);

INLINE struct stack_record *stack_record(stack_id id)
{
    return (struct stack_record *)(root.depot + (size_t)id * sizeof(uint64_t));
}

// The entry point that captured this stack.
const char *depot_call_name(stack_id id);
