// Keeps the heap within the limits on the process, whether they were set before it started or
// since.
#pragma once

#include "heap/thread_heap.h"

// If a limit counts writable memory, light spans are made writable only as they are carved.
extern bool limits_count_writable;

// Reads the limits again, and sizes the quarantines by them.
void limits_notice(void);
// After a refusal: gives up all that freed blocks hold. False if that was nothing.
bool limits_give_way(struct thread *thread);
// The same for the program's own mapping, from outside the allocator.
bool limits_give_way_to_program(void);
