// Blocks that must stay in another allocator: the objects of a free-threaded Python.
#pragma once

#include "base/common.h"

enum { FOREIGN_GRAIN = 32 };  // no block is smaller, so no two start in one

#define MOST_FOREIGN_BYTES (64 * MB - 1)

// What is known of the block that starts in a grain.
struct foreign_block {
    uint32_t stack;
    uint32_t bytes : 26;  // 0: there is none
    uint32_t words_into_grain : 2;
    uint32_t is_dead : 1;
    uint32_t is_no_leak : 1;
    uint32_t had_surplus : 1;
};

bool foreign_start(void);
// NULL where no block has ever been.
struct foreign_block *foreign_at(uintptr_t address);
// False if there is no memory for its record.
bool foreign_add(uintptr_t start, size_t bytes, uint32_t stack);
// The size of the block that starts in the grain of `address`, or 0 if no live one does.
size_t foreign_live_bytes(uintptr_t address);
// The start of the first live block in or after the grain of `address`, or 0.
uintptr_t foreign_next_live(uintptr_t address);

INLINE uintptr_t foreign_start_of(const struct foreign_block *block, uintptr_t in_its_grain)
{
    return round_down(in_its_grain, FOREIGN_GRAIN) + block->words_into_grain * sizeof(uintptr_t);
}
