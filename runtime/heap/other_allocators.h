// Other allocators in the process. Two heaps must never be mixed, so either every path leads to
// ours, or we stand aside and the process counts as unchecked.
#pragma once

#include "base/common.h"

// The program defines operator new or delete itself.
extern bool program_replaces_operators;

// True if the program calls another allocator by that allocator's own names. Allocates nothing.
bool other_allocator_is_called(void);
// False if the executable has a malloc of its own that does not end in ours.
bool malloc_is_ours(void);
// Points libc's own symbols at our allocator, for RTLD_DEEPBIND and for dlsym on libc's handle.
void redirect_libc_allocator(void);
