// A signal's handler sees the state that the original code would have had, and may change it.
// Everything here is safe in a handler.
#pragma once

#include "base/arch.h"

struct shown {
    uintptr_t original, sp;
    uintptr_t resumes_at;  // unless the handler moves it, or code is patched meanwhile
    unsigned patches;
};

struct shown context_show_original(ucontext_t *context);
void context_resume(ucontext_t *context, struct shown shown);

// Where a thread that is sent to the instruction at `pc` must go. That is `pc` if it has no copy.
uintptr_t context_destination(uintptr_t pc);

// For setcontext, which may be given an address that a handler was shown.
void context_make_resumable(ucontext_t *context);

// For a fault that the program's own handler is about to see, in a context that has been shown.
void context_hand_over_fault(siginfo_t *info, const ucontext_t *context, struct shown shown);

// For the runtime's own safe_load of code, which may be sealed. 0 for any other fault.
uintptr_t context_sealed_word(const siginfo_t *info);

// False unless the fault comes from inserted checks. If so, it is dealt with.
bool context_absorb_fault(const siginfo_t *info, ucontext_t *context);

struct bad_access {
    uintptr_t start, bytes;
    enum access access;
    const struct checked_access *described;
    uintptr_t instruction;  // the guilty one
    struct shown shown;     // at its check, which it resumes after
};

// True if the fault is the slow path's way to tell of a bad access. Then the context is shown.
bool context_take_bad_access(ucontext_t *context, struct bad_access *bad);
