// Decides which lost blocks are lost only through others, and adds blocks up by site.
#include "checkers/leaks/colouring.h"

void groups_find_origins(void)
{
    for (size_t i = 0; i < scratch.visit_count; i++) {
        struct slot owner = block_pointed_at(scratch.visits[i].holder);
        bool is_held = owner.span && COLOUR(owner) == COLOUR_REACHED && INDEX(owner) < i;
        scratch.origins[i] = is_held ? scratch.origins[INDEX(owner)] : i;
    }
}

static uint32_t final_leader(uint32_t index)
{
    struct leader *leaders = scratch.leaders;
    while (leaders[index].heir != index)
        index = leaders[index].heir = leaders[leaders[index].heir].heir;
    return index;
}

// Makes `first` a leader, of all the lost blocks that it leads to.
static void lead(struct slot first)
{
    uint32_t index = scratch.leader_count++;
    size_t base = scratch.visit_count;
    scratch.leaders[index] = (struct leader){block_start(first), index, INDEX(first),
                                             !INDEX(first) && COLOUR(first) == COLOUR_POINTED_AT};
    visit(first, 0, COLOUR_LOST, index);
    while (scratch.visit_count > base) {
        struct visit next = scratch.visits[--scratch.visit_count];
        FOR_EACH_POINTER (at, target, start_of(next), end_of(next)) {
            if (COLOUR(target) < COLOUR_REACHED && !INDEX(target) && may_own(at, target)) {
                visit(target, at, COLOUR_LOST_WITH_OTHER, index);
            } else if (COLOUR(target) == COLOUR_LOST && INDEX(target) != index &&
                       !scratch.leaders[INDEX(target)].surplus) {
                COLOUR(target) = COLOUR_LOST_WITH_OTHER;
                scratch.leaders[INDEX(target)].heir = index;
            }
        }
    }
}

// Going by pointers to a block's start keeps a container's nodes from leading their owner.
void groups_sort_out_lost(size_t live_blocks)
{
    if (scratch.has_objects) {
        FOR_EACH_WITH_COLOUR (slot, COLOUR_UNREACHED) {
            if (INDEX(slot))
                lead(slot);
        }
    }
    FOR_EACH_LIVE_BLOCK (slot) {
        if (COLOUR(slot) == COLOUR_REACHED)
            continue;
        FOR_EACH_POINTER (at, target, block_start(slot), block_end(slot)) {
            if (COLOUR(target) == COLOUR_UNREACHED && target.block != slot.block &&
                safe_load(at) == block_start(target))
                COLOUR(target) = COLOUR_POINTED_AT;
        }
    }
    FOR_EACH_LIVE_BLOCK (slot) {
        if (COLOUR(slot) == COLOUR_UNREACHED)
            lead(slot);
    }
    // What is left is in cycles. The user's oldest site leads: an object, not its control block.
    enum { MOST_ROUNDS = 16 };
    for (stack_id round = 0, oldest = 0; round <= MOST_ROUNDS && scratch.settled < live_blocks;
         round++) {
        stack_id next = UINT32_MAX;
        FOR_EACH_LIVE_BLOCK (slot) {
            stack_id stack = slot.block->allocated_stack;
            if (COLOUR(slot) == COLOUR_POINTED_AT && (stack == oldest || round == MOST_ROUNDS))
                lead(slot);
            else if (COLOUR(slot) == COLOUR_POINTED_AT && could_be_finding(slot, 0))
                next = smaller(next, stack);
        }
        oldest = next;
        if (next == UINT32_MAX)
            round = larger(round, MOST_ROUNDS - 1);
    }
}

static uint32_t *slot_for(const struct site_group *key)
{
    for (size_t at = hash_combine(hash_combine(key->colour, key->stack), key->origin);; at++) {
        uint32_t *place = &scratch.group_slots[at & scratch.slot_mask];
        const struct site_group *group = &scratch.groups[*place - 1];
        if (!*place || (group->stack == key->stack && group->origin == key->origin &&
                        group->colour == key->colour && group->type == key->type))
            return place;
    }
}

void groups_add(struct slot slot)
{
    struct site_group key = {
        .stack = slot.block->allocated_stack, .colour = COLOUR(slot), .sample = block_start(slot)};
    if (key.colour == COLOUR_LOST_WITH_OTHER)
        key.origin = block_starting_at(scratch.leaders[final_leader(INDEX(slot))].block)
                         .block->allocated_stack;
    uintptr_t object = scratch.has_objects && key.colour != COLOUR_REACHED ? object_of(slot) : 0;
    size_t surplus = key.colour == COLOUR_LOST ? scratch.leaders[INDEX(slot)].surplus : 0;
    key.type = object ? field_of(object, OBJECT_TYPE) : 0;
    key.origin = surplus ? references_taken_at(slot, object) : key.origin;
    scratch.has_candidate |= key.colour == COLOUR_LOST && could_be_finding(slot, surplus);
    if (key.colour == COLOUR_REACHED)
        key.origin = 1 + scratch.origins[INDEX(slot)];
    uint32_t *place = slot_for(&key);
    // Each element of a global array is a root, and the reporter reads every group.
    enum { MOST_GROUPS_BY_ROOT = 32 * 1024 };
    if (!*place && key.colour == COLOUR_REACHED && scratch.group_count >= MOST_GROUPS_BY_ROOT) {
        key.origin = 0;
        place = slot_for(&key);
    }
    if (!*place) {
        key.maker = surplus ? stack_maker(key.stack) : 0;
        scratch.groups[scratch.group_count] = key;
        *place = ++scratch.group_count;
    }
    struct site_group *group = &scratch.groups[*place - 1];
    group->count++;
    group->surplus += surplus;
    group->bytes += block_size(slot);
    if (key.colour == COLOUR_LOST && scratch.leaders[INDEX(slot)].is_cyclic && !group->is_cyclic) {
        group->is_cyclic = true;
        group->sample = key.sample;
    }
    // The sample with the shortest chain from a root is the easiest to follow.
    if (key.colour == COLOUR_REACHED && INDEX(slot) < INDEX(slot_of(group->sample)))
        group->sample = key.sample;
}
