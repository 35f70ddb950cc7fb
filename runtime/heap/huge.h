// Huge blocks: a mapping each, filled only as the program touches it.
#pragma once

#include "heap/thread_heap.h"

// Returns where the block starts, or 0. `outcome` is GUARDED or NOT_CHOSEN, and may be lowered.
// Unless `needs_zeros`, the pages may be those of a freed block.
uintptr_t huge_take(size_t room, size_t alignment, bool needs_zeros, enum outcome *outcome);
void huge_retire(struct thread *thread, struct slot slot);
void huge_recycle(const struct batch *batch);
