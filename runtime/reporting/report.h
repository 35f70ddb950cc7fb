// Tells the reporter what happened, and does as it answers. Safe in a signal handler; keeps errno.
// One thread reports at a time, from report_begin to the end of report_send.
#pragma once

#include "base/arch.h"

// `call` is the function that the program called, if any. The caller fills in the rest.
NOINLINE struct event *report_begin(enum trigger trigger, const char *call, uintptr_t address);

// Returns only if the program is to go on. The answer is remembered for the same trigger, stack,
// block history and `detail`. `context` is that of a fault, or NULL.
// Returns the index of the counter that the reporter named.
NOINLINE uint32_t report_send(const ucontext_t *context, uint32_t detail);

// The same for a fault whose handler is free to return. True if it must do so at once: a debugger
// then stops at the instruction, and the program stops when that faults again.
NOINLINE bool report_send_fault(ucontext_t *context);

// What has been answered before is asked about once more when it happens again.
void report_forget_answers(void);
