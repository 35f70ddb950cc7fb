// Holds the other threads still, without ptrace: a SIGBUS is the one signal that no thread blocks.
#pragma once

#include "base/arch.h"
#include "threads/thread.h"

#include <signal.h>
#include <ucontext.h>

// Where a thread's live stack begins. Its registers are in a signal frame, which gets scanned.
struct held_thread {
    int tid;
    bool is_held;
    uintptr_t sp;
    struct stack_bounds stack;
    struct waiting_call call;
    uintptr_t context, thread_pointer;  // not set for the calling thread
};

struct world {
    struct held_thread *threads;  // the first is the calling thread
    size_t count;
};

// Takes every lock. `sp` is where the caller's own live stack begins. False, with nothing held,
// if /proc cannot be read or a running thread does not stop.
bool world_stop(struct world *world, uintptr_t sp);
void world_resume(struct world *world);

// Where the live stack of the thread that a signal interrupted begins.
uintptr_t world_live_stack(const ucontext_t *context);

bool world_sent_signal(const siginfo_t *info);
// For the signal handler. True if this was a request to hold still, which is now over.
bool world_hold_if_asked(const siginfo_t *info, ucontext_t *context);
