// The words that the kernel keeps for a program, to hand back with an event: those of epoll and
// of timers.
#pragma once

#include "base/common.h"

// `tid` is any thread of the process, of which the caller may be a copy.
void kernel_roots_visit(int tid, void (*found)(uintptr_t word));
