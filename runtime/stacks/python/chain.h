// The interpreter's own chain of a thread's frames. Each step gives 0 where it cannot be read.
#pragma once

#include "stacks/python/interpreter.h"

INLINE uintptr_t innermost_frame(uintptr_t thread)
{
    uintptr_t holder = LAYOUT(THREAD_C_FRAME) ? safe_load(thread + LAYOUT(THREAD_C_FRAME)) : thread;
    return holder ? safe_load(holder + LAYOUT(CURRENT_FRAME)) : 0;
}

INLINE uintptr_t outer_frame(uintptr_t frame)
{
    return safe_load(frame + LAYOUT(FRAME_PREVIOUS));
}

INLINE uintptr_t object_at(uintptr_t reference)
{
    return safe_load(reference) & ~(uintptr_t)CODE_POINTER_TAG;
}

INLINE uintptr_t code_of(uintptr_t frame)
{
    return object_at(frame + LAYOUT(FRAME_CODE));
}
