// Other allocators in the process. Two heaps must never be mixed, so either every path leads to
// ours, or we stand aside and the process counts as unchecked.
#pragma once

#include "base/symbols.h"

// The program defines operator new or delete itself.
extern bool program_replaces_operators;
// The same for a library of a C program, as it is loaded. Ours are in the global scope and would
// hide its own, so it and those that came with it are bound as they natively are.
void restore_replaced_operators(const struct link_map *loaded);

// True if the program calls another allocator by that allocator's own names. Allocates nothing.
bool other_allocator_is_called(void);
// False if the executable has a malloc of its own that does not end in ours.
bool malloc_is_ours(void);
// Points libc's own symbols at our allocator, for RTLD_DEEPBIND and for dlsym on libc's handle.
void redirect_libc_allocator(void);
