// Walks a stack by its unwind tables. Every read of the stack may fail, which ends the walk.
#pragma once

#include "base/arch.h"

struct unwinder {
    struct registers frame;
    uintptr_t fp_slot;      // where frame.fp was loaded from; 0 if it never left its register
    uintptr_t return_slot;  // where frame.pc was loaded from
    bool was_interrupted;   // frame.pc is an instruction about to run, not a return address
};

// How a step found the caller's return address.
enum unwind_step {
    STEP_NONE,          // there is no caller, or no way to find it
    STEP_FIXED,         // a fixed distance up the stack
    STEP_FRAME_RECORD,  // in the word after the one that the frame pointer points at
    STEP_OTHER,
};

// The caller holds LOCK_STACKS.
enum unwind_step unwind_step(struct unwinder *unwinder);
void unwind_forget(uintptr_t start, uintptr_t end);

// Starts at whoever called the runtime's entry point that has this frame. False if that fails.
INLINE bool unwind_to_caller(struct unwinder *unwinder, const uintptr_t *entry_frame)
{
    *unwinder = (struct unwinder){.frame = arch_registers_here()};
    while (unwinder->return_slot != (uintptr_t)(entry_frame + 1)) {
        if (!in_runtime(unwinder->frame.pc) || unwind_step(unwinder) == STEP_NONE)
            return false;
    }
    return true;
}

// Fills the event's stack, from the instruction that `context` stopped at, or else from here.
void unwind_into_event(struct event *event, const ucontext_t *context);
