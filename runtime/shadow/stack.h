// Instrumented functions poison the redzones of their own frames, and clear them as they return.
// This clears what is left when they do not return.
#pragma once

#include "base/common.h"

struct stack_bounds {
    uintptr_t low, high;
};

INLINE bool stack_holds(struct stack_bounds stack, uintptr_t address)
{
    return address - stack.low < stack.high - stack.low;
}

// The stack that this thread runs on, as far as is known: its own, or a fiber's.
struct stack_bounds stack_in_use(void);

// Control is about to leave frames without returning through them.
void stack_abandon_frames(void);
// As a thread begins or ends: its stack may have had, or go on to have, another use.
void stack_clear_thread(void);
