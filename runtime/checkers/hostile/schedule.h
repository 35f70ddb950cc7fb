// --fuzz-schedule. Takes no lock and keeps errno, so a point may be anywhere.
#pragma once

#include "session/session.h"

NOINLINE void schedule_perturb(uintptr_t pc);

// A place where this thread may be held back for others. `pc` is in the program.
INLINE void schedule_point(uintptr_t pc)
{
    if (unlikely(options.fuzzes_schedule))
        schedule_perturb(pc);
}

// By the creator, before the thread exists, and again if it never will.
void schedule_expect_thread(unsigned number, bool is_expected);
// By the new thread, before the program's code.
void schedule_begin_thread(void);
