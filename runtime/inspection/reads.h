// Lets `redzone inspect` read a running process where the kernel gives it no right to trace.
#pragma once

#include "base/arch.h"

// For the signal handler. True if this was such a request, which is now over.
bool reads_serve_if_asked(const siginfo_t *info, ucontext_t *context);
