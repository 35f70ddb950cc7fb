// mlockall, for the program's memory alone. The runtime's reserves would fill RAM, or use up the
// limit on locked memory, and guard pages cannot be locked.
#pragma once

#include "base/common.h"

// From the first mlockall on, each open guarded slot is a mapping of its own.
extern bool locking_has_begun;

// A negative errno on failure, when nothing stays locked.
long locking_begin(int flags);
void locking_end(void);

// For memory that the heap is about to hand out. False if it had to be locked, and could not be.
bool locking_admit(uintptr_t start, size_t bytes);
// SIZE_MAX unless new memory is locked, and there is a limit on that.
size_t locking_limit(void);
