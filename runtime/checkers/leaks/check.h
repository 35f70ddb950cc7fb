// The occasions for a scan.
#pragma once

#include "reporting/requests.h"

void leaks_check_at_exit(void);
// Where the stack was when this thread called exit, if it did.
extern THREAD_LOCAL uintptr_t leaks_live_stack_at_exit;

// Reports what has been lost since the last check; returns whether anything has. With `only_new`,
// scans only if a block of the user's has been allocated since then and is still live.
bool leaks_check_now(const char *call, bool only_new);

bool leaks_sent_signal(const siginfo_t *info);
// For the signal handler, with signals blocked. Returns once the scan is under way in a copy.
void leaks_answer(const struct outside_request *asked, ucontext_t *context);

void leaks_after_fork(void);
