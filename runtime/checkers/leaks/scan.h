// Finds which live blocks can still be reached, and groups the rest. The world must be stopped.
#pragma once

#include "pausing/world.h"

enum scan_purpose {
    SCAN_FOR_LEAKS,        // what it finds lost is not found again
    SCAN_FOR_SURPLUS_TOO,  // also gives BLOCK_HAD_SURPLUS to the objects that can be reached
    SCAN_FOR_GROWTH_TOO,   // also groups the reachable blocks that lack BLOCK_WAS_SEEN
};

// False if it could not be done. Either way, blocks_end follows, and scan_discard once the result
// has been read.
bool scan_heap(const struct world *world, enum scan_purpose purpose, struct scan_result *result);
void scan_discard(void);

// Whether any block is live that a leak finding could be about. Needs no stopped world.
bool scan_has_candidates(void);
// Whether the last scan found such a block lost.
bool scan_found_candidates(void);

// Where the last scan found a block's pointer, while the births are listed; else 0.
uintptr_t scan_holder_of(uintptr_t start);

void scan_mark_all_seen(void);
