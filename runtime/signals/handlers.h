// Stands between the kernel and the program's signal actions, so that no context shows a copy and
// no signal ends the process unseen.
#pragma once

#include "base/common.h"

#include <signal.h>

// Takes over the default actions that the process has inherited.
void handlers_start(void);

// sigaction, for any signal but a fault. The program sees only the actions that it has set.
int handlers_exchange(int number, const struct sigaction *wanted, struct sigaction *before);
// The same for `signal` and its kin, of which `real` is one.
sighandler_t handlers_exchange_by(sighandler_t (*real)(int, sighandler_t), int number,
                                  sighandler_t handler);
