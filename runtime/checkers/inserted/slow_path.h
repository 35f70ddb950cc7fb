// Where a check goes when a byte holds the pattern. It asks the heap's own records, and changes
// none of the program's state, so that a signal's handler can take the thread back out of it.
#pragma once

#include "base/common.h"

#if defined(__x86_64__)

struct slow_frame {
    uint64_t registers[16];  // in the order that instructions number them; rsp is not kept
    uintptr_t start, bytes;  // of a bad access; no bytes if the trap only ends exactness
    uint64_t flags;
    uintptr_t return_address;  // in a stub
};

// The routine's stages, in order: how much of the frame is on the stack, and whether it holds the
// registers.
extern const char slow_path[], slow_path_has_flags[], slow_path_has_frame[],
    slow_path_has_registers[], slow_path_trap[], slow_path_lacks_frame[], slow_path_returns[],
    slow_path_end[];
// The function that it calls, which calls no other. False asks for the trap.
extern __attribute__((visibility("hidden"))) bool (*slow_path_test)(struct slow_frame *);
bool slow_path_test_in_experiment(struct slow_frame *frame);
extern const char __start_redzone_exact_test[], __stop_redzone_exact_test[];

INLINE const struct checked_access *slow_frame_access(const struct slow_frame *frame)
{
    return (const void *)(frame->return_address - STUB_JUMP_AT + STUB_ACCESS_AT);
}

#define SLOW_PATH ((uintptr_t)slow_path)

#else
#define SLOW_PATH ((uintptr_t)0)
#endif
