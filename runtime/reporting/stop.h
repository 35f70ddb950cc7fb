// What a dump, a kernel core and a debugger see of a finding. The caller holds LOCK_REPORT.
#pragma once

#include "base/arch.h"

// NULL says that the process has moved on.
void stop_keep_finding(const struct event *event);

// Does nothing unless gdb has redzone's commands loaded. It then stops here, or, if `can_wait`,
// makes this return true, to ask for stop_when_handler_returns.
bool stop_in_debugger(bool can_wait);
// Raises a SIGTRAP that arrives just before the interrupted instruction.
void stop_when_handler_returns(ucontext_t *context);

// Kernel cores leave out shadow memory, but the finding's diagnosis needs a little of it.
void stop_prepare_kernel_core(void);
