// Finds which live blocks can still be reached, and groups the rest. The world must be stopped.
#pragma once

#include "pausing/world.h"

enum scan_purpose {
    SCAN_FOR_LEAKS,       // what it finds lost is not found again
    SCAN_FOR_GROWTH_TOO,  // also groups the reachable blocks that lack BLOCK_WAS_SEEN
};

// False if it could not be done. Either way, scan_discard follows.
bool scan_heap(const struct world *world, enum scan_purpose purpose, struct scan_result *result);
void scan_discard(void);

// Whether any block is live that a leak finding could be about, and has not had a scan since it
// was allocated if `only_new`. Needs no stopped world.
bool scan_has_candidates(bool only_new);
// Whether the last scan found such a block lost.
bool scan_found_candidates(const struct scan_result *result);

void scan_mark_all_seen(void);
