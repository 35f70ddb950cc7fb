// Stands between the kernel and the program's signal handlers, so that no context shows a copy.
#pragma once

#include "base/common.h"

#include <signal.h>

// What to give the kernel in place of the program's `handler`. `replaced` is for handlers_unwrap.
sighandler_t handlers_wrap(int number, sighandler_t handler, sighandler_t *replaced);
// What the program would call the handler that the kernel had before that.
sighandler_t handlers_unwrap(sighandler_t kernels, sighandler_t replaced);

// Blocks the signals that may have handlers. Returns the mask for os_restore_signals.
uint64_t handlers_block_signals(void);
