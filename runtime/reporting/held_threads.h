// Holds every thread still for a dump, and lists where each has its registers.
// The caller holds LOCK_REPORT.
#pragma once

#include "base/arch.h"

// That of the reporting thread, which must last until its report is over.
void threads_set_own_context(const ucontext_t *context);

// If the others cannot be stopped, they run on, and only the caller is listed.
void threads_hold(void);
const struct thread_state *threads_held(uint64_t *count);
void threads_release(void);
