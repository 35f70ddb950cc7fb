// The state of the scan under way, which scan.c colours and groups.c sums up.
#pragma once

#include "checkers/leaks/references.h"

// A directly lost block. If a later one turns out to lead to it, `heir` is that one's index.
struct leader {
    uintptr_t block;
    uint32_t heir;
    uint32_t surplus;  // of a Python object, which then has no heir
    bool is_cyclic;
};

// Sized for every slot, and touched only as far as needed.
extern struct scratch {
    uintptr_t mapping;
    size_t bytes;
    struct visit *visits;
    struct leader *leaders;
    struct site_group *groups;
    uint32_t *group_slots;  // a hash table of 1 + index
    uint32_t *origins;      // of each visit, the one that its chain starts with
    size_t visit_count, leader_count, group_count, slot_mask;
    size_t followed;                // visits whose blocks have been searched for pointers
    size_t settled;                 // blocks that have been visited, as reached or as lost
    struct stack_bounds live;       // where all blocks lie
    struct stack_bounds unreached;  // where such blocks lie, once the second look has begun
    bool has_objects, has_candidate;
} scratch;

INLINE bool may_own(uintptr_t at, struct slot target)
{
    return likely(!scratch.has_objects) || !is_borrowed(at, target);
}

// A visit has its block's size above the address, up to this. That spares a lookup.
enum { LARGE = 0xffff };

INLINE uintptr_t start_of(struct visit visit)
{
    return visit.block & ADDRESS_MASK;
}

INLINE uintptr_t end_of(struct visit visit)
{
    size_t size = visit.block >> ADDRESS_BITS;
    return start_of(visit) + (size < LARGE ? size : block_size(block_starting_at(start_of(visit))));
}

INLINE void visit(struct slot slot, uintptr_t holder, enum colour colour, uint32_t index)
{
    COLOUR(slot) = colour;
    INDEX(slot) = index;
    scratch.visits[scratch.visit_count++] = (struct visit){
        block_start(slot) | smaller(block_size(slot), LARGE) << ADDRESS_BITS, holder};
    scratch.settled++;
}

INLINE bool is_candidate(struct slot slot, uintptr_t object)
{
    return every_surplus_may_be_mine() || surplus_may_be_mine(slot, object);
}

INLINE bool could_be_finding(struct slot slot, size_t surplus)
{
    return surplus ? is_candidate(slot, object_of(slot))
                   : traits_of(slot.block->allocated_stack) & SITE_TRAIT_MAY_BE_MINE;
}

#define FOR_EACH_WITH_COLOUR(slot, colour) \
    FOR_EACH_LIVE_BLOCK (slot)             \
        if (COLOUR(slot) == (colour))

// For groups.c, once every reachable block has been visited.
void groups_find_origins(void);
void groups_sort_out_lost(size_t live_blocks);
void groups_add(struct slot slot);
