// A signal of ours must not show in what a system call returns.
#pragma once

#include "base/arch.h"

// For the end of the handler. The call goes on if it failed with EINTR, and a transfer that
// was cut short is completed here. `seen` is what /proc said of the thread before the signal.
// Signals must still be blocked: one of the program's that has come meanwhile does end the call.
// `held_since` is 0 if it is not known.
void interruption_make_good(ucontext_t *context, struct waiting_call seen, int64_t held_since);
