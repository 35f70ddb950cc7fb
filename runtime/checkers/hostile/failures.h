// --fail-allocations, and the one branch by which both hostile options reach the allocator.
#pragma once

#include "session/session.h"
#include "stacks/depot.h"

NOINLINE bool hostile_refuses(struct caller caller, size_t size, enum family family);

// Comes before the thread is entered. True if this allocation is to fail.
INLINE bool allocation_is_refused(struct caller caller, size_t size, enum family family)
{
    return unlikely(options.is_hostile) && hostile_refuses(caller, size, family);
}
