// A bad write that is allowed to go on replaces the pattern, and checks would then miss those
// bytes. So for a while every check asks the slow path, whatever it reads.
#pragma once

#include "base/common.h"

// Counted down by the slow path, which traps at the last. Threads may lose a count.
extern __attribute__((visibility("hidden"))) long exact_checks_left;
// Checks there do not count: libc blocks every signal at times, and a trap would then be fatal.
extern __attribute__((visibility("hidden"))) struct text_range copy_of_libc;

// Each `writer` gets one such while, or a suppressed bug in a loop would slow the whole run.
void exactness_begin(uintptr_t writer);
void exactness_end(void);
