#include "checkers/leaks/scan.h"

#include "base/os.h"
#include "checkers/leaks/kernel_roots.h"
#include "checkers/leaks/roots.h"
#include "lookup/shadow.h"
#include "lookup/slots.h"
#include "session/session.h"
#include "stacks/owners.h"

#include <sys/mman.h>

// A directly lost block. If a later one turns out to lead to it, `heir` is that one's index.
struct leader {
    uintptr_t block;
    uint32_t heir;
    bool is_cyclic;
};

// Sized for every slot, and touched only as far as needed.
static struct scratch {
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
    struct stack_bounds unreached;  // where such blocks lie, once the second look has begun
} scratch;

#define COLOUR(slot) (slot).block->freed_thread
#define INDEX(slot) (slot).block->freed_stack

#define FOR_EACH_LIVE_BLOCK(slot) \
    FOR_EACH_SLOT (slot)          \
        if (slot.block->state == BLOCK_STATE_LIVE)

enum { OWNER_IS_KNOWN = 1, MAY_BE_MINE = 2, IS_LOADERS = 4 };

static unsigned owner_of(stack_id stack)
{
    // One word each, because two threads may be asking.
    static uint64_t known[4096];
    uint64_t *place = &known[stack % COUNT_OF(known)],
             entry = __atomic_load_n(place, __ATOMIC_RELAXED);
    if (entry >> 32 != stack || !(entry & OWNER_IS_KNOWN)) {
        entry = (uint64_t)stack << 32 | OWNER_IS_KNOWN;
        if (stack_is_loaders(stack))
            entry |= IS_LOADERS;
        else if (options.leaks == LEAKS_ALL || stack_may_be_mine(stack))
            entry |= MAY_BE_MINE;
        __atomic_store_n(place, entry, __ATOMIC_RELAXED);
    }
    return (unsigned)entry;
}

bool scan_has_candidates(bool only_new)
{
    if (options.leaks != LEAKS_ALL && !any_module_may_be_mine())
        return false;
    unsigned ruled_out = BLOCK_IS_NO_LEAK | (only_new ? BLOCK_WAS_SCANNED : 0);
    FOR_EACH_LIVE_BLOCK (slot) {
        if (!(slot.block->flags & ruled_out) && owner_of(slot.block->allocated_stack) & MAY_BE_MINE)
            return true;
    }
    return false;
}

// Tags in the top bits, and a pointer just past the end, keep a block alive too.
INLINE struct slot block_pointed_at(uintptr_t word)
{
    struct slot slot = word ? slot_at(word & ADDRESS_MASK) : (struct slot){0};
    bool holds = slot.span && slot.block->state == BLOCK_STATE_LIVE &&
                 (word & ADDRESS_MASK) - block_start(slot) <= block_size(slot);
    return holds ? slot : (struct slot){0};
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
    return start_of(visit) + (size < LARGE ? size : block_size(slot_of(start_of(visit))));
}

INLINE void visit(struct slot slot, uintptr_t holder, enum colour colour, uint32_t index)
{
    COLOUR(slot) = colour;
    INDEX(slot) = index;
    scratch.visits[scratch.visit_count++] = (struct visit){
        block_start(slot) | smaller(block_size(slot), LARGE) << ADDRESS_BITS, holder};
    scratch.settled++;
}

// From the start of a block, which under --align 1 is not that of a word.
#define FOR_EACH_POINTER(at, target, start, end)                           \
    for (uintptr_t at = (start); at + sizeof at <= (end); at += sizeof at) \
        for (struct slot target = block_pointed_at(safe_load(at)); target.span; target.span = NULL)

static bool is_dead_local(uintptr_t address)
{
    uint8_t poison = shadow_is_read ? *shadow_of(address) : 0;
    return poison == POISON_AFTER_RETURN || poison == POISON_AFTER_SCOPE;
}

INLINE void reach_from(uintptr_t start, uintptr_t end, bool is_root)
{
    FOR_EACH_POINTER (at, target, start, end) {
        if (COLOUR(target) == COLOUR_UNREACHED && !(is_root && is_dead_local(at)))
            visit(target, at, COLOUR_REACHED, scratch.visit_count);
    }
}

static void reach_if_pointer(uintptr_t word, uintptr_t holder)
{
    // Some virtual machines keep only 47 bits of an address, and a tag above them.
    uintptr_t address = word & ADDRESS_MASK >> (scratch.unreached.high >> 47 == 0);
    if (address < scratch.unreached.low || address > scratch.unreached.high)
        return;
    struct slot target = block_pointed_at(address);
    if (!target.span || COLOUR(target) != COLOUR_UNREACHED)
        return;
    // Among so many bytes, six would point somewhere into a large block by chance.
    if (address - block_start(target) < KB || !holder || safe_load(holder) == address)
        visit(target, holder, COLOUR_REACHED, scratch.visit_count);
}

// At every byte. The sixth is nearly always the same in all of the heap's addresses, so a word
// that lacks it is the end of no pointer.
static NOINLINE void reach_from_bytes(uintptr_t start, uintptr_t end, bool is_root)
{
    enum { POINTER_BYTES = ADDRESS_BITS / 8, TOP = POINTER_BYTES - 1 };
    const uint64_t ones = 0x0101010101010101, top = scratch.unreached.low >> 8 * TOP;
    const uint64_t compared = scratch.unreached.high >> 8 * TOP == top ? 0x7f * ones : 0;
    uint64_t before = 0, word;
    for (uintptr_t at = round_down(start, sizeof word); at < end;
         at += sizeof word, before = word) {
        word = safe_load(at);
        uint64_t matches = ~(((word ^ top * ones) & compared) + 0x7f * ones) & 0x80 * ones;
        for (; matches; matches &= matches - 1) {
            size_t last = shift_of(matches) / 8;
            uintptr_t holder = at + last - TOP;
            if (holder >= start && holder + POINTER_BYTES <= end &&
                !(is_root && is_dead_local(holder)))
                reach_if_pointer(((unsigned __int128)word << 64 | before) >>
                                     8 * (sizeof word + last - TOP),
                                 holder);
        }
    }
}

// An array of pointers leads all over the heap, so ask for the records before waiting for any.
static void reach_from_range(uintptr_t start, uintptr_t end, bool is_root)
{
    enum { STRIDE = 32 * sizeof start };
    if (scratch.unreached.high) {
        reach_from_bytes(start, end, is_root);
        return;
    }
    for (; start < end; start += STRIDE) {
        uintptr_t stop = smaller(start + STRIDE, end);
        for (uintptr_t at = start; at + sizeof at <= stop; at += sizeof at) {
            uintptr_t word = safe_load(at) & ADDRESS_MASK;
            if (word)
                __builtin_prefetch(slot_at(word).block, 1);
        }
        reach_from(start, stop, is_root);
    }
}

static void reach_from_root(uintptr_t start, uintptr_t end)
{
    static uintptr_t last_end;
    if (start - scratch.mapping < scratch.bytes)
        return;
    if (!scratch.unreached.high) {
        reach_from_range(round_up(start, sizeof start), end, true);
        return;
    }
    // Ranges come a page at a time, and an unaligned pointer may lie across two.
    reach_from_bytes(start == last_end ? start - sizeof start : start, end, true);
    last_end = end;
}

// Visits the blocks that are roots by themselves, and leaves the rest unreached.
static void begin_colouring(struct scan_result *result)
{
    size_t blocks = 0, bytes = 0, changing = 0;
    stack_id stack = 0;
    bool is_loaders = false;
    FOR_EACH_SLOT (slot) {
        struct block_record *block = slot.block;
        changing += block->state == BLOCK_STATE_CHANGING;
        if (block->state != BLOCK_STATE_LIVE)
            continue;
        blocks++;
        bytes += block_size(slot);
        block->flags |= BLOCK_WAS_SCANNED;
        COLOUR(slot) = COLOUR_UNREACHED;
        // The loader's blocks hold thread-local storage, and it hides its pointers to them.
        if (block->allocated_stack != stack)
            is_loaders = owner_of(stack = block->allocated_stack) & IS_LOADERS;
        if (unlikely(is_loaders || block->flags & BLOCK_IS_NO_LEAK))
            visit(slot, 0, COLOUR_REACHED, scratch.visit_count);
    }
    result->live_blocks = blocks;
    result->live_bytes = bytes;
    if (!changing)
        return;
    // A thread was stopped while it resized these.
    FOR_EACH_SLOT (slot) {
        uintptr_t end = block_start(slot) + block_size(slot);
        if (slot.block->state == BLOCK_STATE_CHANGING && end <= slot_data_end(slot))
            reach_from_range(block_start(slot), end, false);
    }
}

INLINE void reach_from_block(uintptr_t start, uintptr_t end)
{
    if (likely(end - start <= 128 && !scratch.unreached.high))
        reach_from(start, end, false);
    else if (end - start > 128 && slot_of(start).span->kind == SPAN_KIND_HUGE)
        roots_visit_written(start, end);
    else
        reach_from_range(start, end, false);
}

// Breadth first, so that each visit's holder is on a shortest chain from a root.
static void follow_visits(bool keeps_visits)
{
    enum { LOOKAHEAD = 12 };
    for (size_t next = scratch.followed; next < scratch.visit_count;) {
        struct visit visit = scratch.visits[next++];
        if (next + LOOKAHEAD < scratch.visit_count)
            __builtin_prefetch((void *)start_of(scratch.visits[next + LOOKAHEAD]));
        else if (next == scratch.visit_count && !keeps_visits)
            next = scratch.visit_count = 0;
        reach_from_block(start_of(visit), end_of(visit));
    }
    scratch.followed = scratch.visit_count;
}

static bool reach_all(const struct world *world, enum roots which, bool keeps_visits)
{
    bool is_complete = roots_visit(world, which, reach_from_root);
    if (is_complete)
        follow_visits(keeps_visits);
    roots_close();
    return is_complete;
}

// False if no unreached block could be a finding.
static bool begin_second_look(void)
{
    struct stack_bounds unreached = {UINTPTR_MAX, 0};
    bool has_candidate = false;
    FOR_EACH_LIVE_BLOCK (slot) {
        if (COLOUR(slot) != COLOUR_UNREACHED)
            continue;
        unreached.low = smaller(unreached.low, block_start(slot));
        unreached.high = larger(unreached.high, block_start(slot) + block_size(slot));
        has_candidate = has_candidate || owner_of(slot.block->allocated_stack) & MAY_BE_MINE;
    }
    if (has_candidate)
        scratch.unreached = unreached;
    return has_candidate;
}

static void reach_from_kernel(uintptr_t word)
{
    reach_if_pointer(word, 0);
}

// Before a block is called lost: for the pointers that it would be too slow to seek every time.
static bool look_again(const struct world *world, size_t live_blocks)
{
    if (scratch.settled == live_blocks || !begin_second_look())
        return true;
    bool is_complete = roots_visit(world, ROOTS_SHARED_TOO, reach_from_root);
    kernel_roots_visit(world->threads[0].tid, reach_from_kernel);
    FOR_EACH_LIVE_BLOCK (slot) {
        if (is_complete && COLOUR(slot) == COLOUR_REACHED && scratch.settled < live_blocks)
            reach_from_block(block_start(slot), block_start(slot) + block_size(slot));
    }
    if (is_complete)
        follow_visits(true);
    roots_close();
    return is_complete;
}

static void find_origins(void)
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
    scratch.leaders[index] =
        (struct leader){block_start(first), index, COLOUR(first) == COLOUR_POINTED_AT};
    visit(first, 0, COLOUR_LOST, index);
    while (scratch.visit_count > base) {
        struct visit next = scratch.visits[--scratch.visit_count];
        FOR_EACH_POINTER (at, target, start_of(next), end_of(next)) {
            if (COLOUR(target) < COLOUR_REACHED) {
                visit(target, at, COLOUR_LOST_WITH_OTHER, index);
            } else if (COLOUR(target) == COLOUR_LOST && INDEX(target) != index) {
                COLOUR(target) = COLOUR_LOST_WITH_OTHER;
                scratch.leaders[INDEX(target)].heir = index;
            }
        }
    }
}

// Going by pointers to a block's start keeps a container's nodes from leading their owner.
static void sort_out_lost(size_t live_blocks)
{
    FOR_EACH_LIVE_BLOCK (slot) {
        if (COLOUR(slot) == COLOUR_REACHED)
            continue;
        FOR_EACH_POINTER (at, target, block_start(slot), block_start(slot) + block_size(slot)) {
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
            else if (COLOUR(slot) == COLOUR_POINTED_AT && owner_of(stack) & MAY_BE_MINE)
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
                        group->colour == key->colour))
            return place;
    }
}

static void add_to_group(struct slot slot)
{
    struct site_group key = {
        .stack = slot.block->allocated_stack, .colour = COLOUR(slot), .sample = block_start(slot)};
    if (key.colour == COLOUR_LOST_WITH_OTHER)
        key.origin =
            slot_of(scratch.leaders[final_leader(INDEX(slot))].block).block->allocated_stack;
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
        scratch.groups[scratch.group_count] = key;
        *place = ++scratch.group_count;
    }
    struct site_group *group = &scratch.groups[*place - 1];
    group->count++;
    group->bytes += block_size(slot);
    if (key.colour == COLOUR_LOST && scratch.leaders[INDEX(slot)].is_cyclic && !group->is_cyclic) {
        group->is_cyclic = true;
        group->sample = key.sample;
    }
    // The sample with the shortest chain from a root is the easiest to follow.
    if (key.colour == COLOUR_REACHED && INDEX(slot) < INDEX(slot_of(group->sample)))
        group->sample = key.sample;
}

static bool map_scratch(size_t blocks)
{
    size_t slots = (size_t)4 << (63 - __builtin_clzl(blocks + 1));
    size_t each = sizeof(struct visit) + sizeof(struct leader) + sizeof(struct site_group);
    size_t bytes = round_up(blocks * each + (slots + blocks) * sizeof(uint32_t), root.page_bytes);
    scratch = (struct scratch){os_map(bytes, PROT_READ | PROT_WRITE, MAP_NORESERVE), bytes,
                               .slot_mask = slots - 1};
    scratch.visits = (struct visit *)scratch.mapping;
    // Past the first few, visits come in millions.
    if (scratch.mapping && blocks * sizeof(struct visit) > 4 * MB)
        os(madvise, scratch.mapping + MB, round_down(blocks * sizeof(struct visit), MB) - MB,
           MADV_HUGEPAGE);
    scratch.leaders = (struct leader *)(scratch.visits + blocks);
    scratch.groups = (struct site_group *)(scratch.leaders + blocks);
    scratch.group_slots = (uint32_t *)(scratch.groups + blocks);
    scratch.origins = scratch.group_slots + slots;
    return scratch.mapping;
}

void scan_discard(void)
{
    if (scratch.mapping)
        os(munmap, scratch.mapping, scratch.bytes);
    scratch.mapping = 0;
}

bool scan_heap(const struct world *world, enum scan_purpose purpose, struct scan_result *result)
{
    if (!map_scratch(spans_count_slots()))
        return false;
    begin_colouring(result);
    bool needs_origins = purpose == SCAN_FOR_GROWTH_TOO;
    // Globals go first: a local that points into a global's structure only borrows from it.
    if ((needs_origins && !reach_all(world, ROOTS_GLOBALS, true)) ||
        !reach_all(world, ROOTS_ALL, needs_origins) || !look_again(world, result->live_blocks))
        return false;
    if (needs_origins)
        find_origins();
    bool has_lost = scratch.settled < result->live_blocks;
    if (has_lost)
        sort_out_lost(result->live_blocks);
    if (has_lost || purpose == SCAN_FOR_GROWTH_TOO) {
        FOR_EACH_LIVE_BLOCK (slot) {
            if (COLOUR(slot) != COLOUR_REACHED) {
                add_to_group(slot);
                slot.block->flags |= BLOCK_IS_NO_LEAK;
            } else if (purpose == SCAN_FOR_GROWTH_TOO && !(slot.block->flags & BLOCK_WAS_SEEN)) {
                add_to_group(slot);
            }
        }
    }
    result->groups = (uintptr_t)scratch.groups;
    result->group_count = scratch.group_count;
    result->visits = (uintptr_t)scratch.visits;
    return true;
}

void scan_mark_all_seen(void)
{
    FOR_EACH_LIVE_BLOCK (slot)
        slot.block->flags |= BLOCK_WAS_SEEN;
}

bool scan_found_candidates(const struct scan_result *result)
{
    for (size_t i = 0; i < result->group_count; i++) {
        if (scratch.groups[i].colour == COLOUR_LOST &&
            owner_of(scratch.groups[i].stack) & MAY_BE_MINE)
            return true;
    }
    return false;
}
