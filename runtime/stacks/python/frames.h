// Reads a thread's Python frames from the interpreter's own chain of them.
#pragma once

#include "stacks/python/archive.h"
#include "stacks/python/interpreter.h"
#include "stacks/unwind.h"

// 0 if this thread runs no Python, or none that can be read.
INLINE uintptr_t python_thread(void)
{
    return python.record.is_readable && python_is_usable() ? python.thread_state() : 0;
}

// They tell apart the innermost frame, and the `depth` - 1 frames that called it, for as long as no
// code object is freed.
struct frames_keys {
    uint64_t innermost, callers;
};

struct frames_keys frames_keys(uintptr_t thread, unsigned depth);
// An address in the C frame of this thread's innermost evaluator, or 0.
uintptr_t frames_innermost_evaluator(void);

// Wipes the variables of this thread's frames that have returned, which would hide a leak. Not for
// a signal handler: the interpreter may be pushing one.
void frames_clear_popped(void);

// These need LOCK_STACKS.
struct python_frame frames_copy_innermost(uintptr_t thread);
copy_id frames_copy(uintptr_t thread, unsigned skipped, unsigned depth);
// Sets a bit for each of `count` native frames, from the unwinder's on, that runs Python frames.
void frames_find_evaluators(uintptr_t thread, struct unwinder unwinder, unsigned count,
                            uint32_t *evaluators);
