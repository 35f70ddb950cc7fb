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

// Tells apart stacks that differ in their innermost `depth` frames.
uint64_t frames_key(uintptr_t thread, unsigned depth);

// Wipes the variables of this thread's frames that have returned, which would hide a leak. Not for
// a signal handler: the interpreter may be pushing one.
void frames_clear_popped(void);

// These two need LOCK_STACKS.
copy_id frames_copy(uintptr_t thread, unsigned depth);
// Sets a bit for each of `count` native frames, from the unwinder's on, that runs Python frames.
void frames_find_evaluators(uintptr_t thread, struct unwinder unwinder, unsigned count,
                            uint32_t *evaluators);
