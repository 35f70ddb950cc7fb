// Lists the blocks that are allocated during a test, so that a check can leave the others alone.
#pragma once

#include "base/common.h"

enum { MOST_BIRTHS = 1 << 19 };

// `count` goes on past MOST_BIRTHS. A block may have been freed since, and its address used again.
extern struct births {
    uintptr_t *starts;  // NULL unless the list is kept
    size_t count;
} births;

NOINLINE void births_add(uintptr_t start);

INLINE void births_note(uintptr_t start)
{
    if (unlikely(births.starts))
        births_add(start);
}
