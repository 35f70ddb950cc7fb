// The occasions for a scan.
#pragma once

#include "reporting/requests.h"

void leaks_check_at_exit(void);
// Where the stack was when this thread called exit, if it did.
extern THREAD_LOCAL uintptr_t leaks_live_stack_at_exit;

// Reports what has been lost since the last check; returns whether anything has.
bool leaks_check_now(const char *call);

// For Python's objects, which can be judged only while the interpreter is whole.
extern bool leaks_await_finalization;
NOINLINE void leaks_check_before_finalization(void);

bool leaks_sent_signal(const siginfo_t *info);
// For the signal handler, with signals blocked. Returns once the scan is under way in a copy.
void leaks_answer(const struct outside_request *asked, ucontext_t *context);

void leaks_after_fork(void);
