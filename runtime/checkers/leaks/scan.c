#include "checkers/leaks/scan.h"

#include "base/os.h"
#include "checkers/leaks/colouring.h"
#include "checkers/leaks/kernel_roots.h"
#include "checkers/leaks/roots.h"
#include "heap/births.h"
#include "lookup/shadow.h"
#include "lookup/slots.h"
#include "session/session.h"
#include "stacks/owners.h"

#include <sys/mman.h>

struct scratch scratch;
static bool any_had_surplus;

bool scan_has_candidates(void)
{
    if (options.leaks != LEAKS_ALL && !any_module_may_be_mine())
        return false;
    if (extensions.are_finalized ? any_had_surplus : references_are_checked())
        return true;
    FOR_EACH_SLOT (slot) {
        if (slot.block->state == BLOCK_STATE_LIVE && !(slot.block->flags & BLOCK_IS_NO_LEAK) &&
            traits_of(slot.block->allocated_stack) & SITE_TRAIT_MAY_BE_MINE)
            return true;
    }
    return false;
}

static bool is_dead_local(uintptr_t address)
{
    uint8_t poison = shadow_is_read ? *shadow_of(address) : 0;
    return poison == POISON_AFTER_RETURN || poison == POISON_AFTER_SCOPE;
}

// Pointers lead all over the heap. Each waits here while what it leads to is fetched.
static struct {
    struct waiting_pointer {
        uintptr_t holder, address;
        struct slot target;
    } ring[32];
    size_t first, end;
} waiting;

INLINE void follow_oldest_pointer(void)
{
    const struct waiting_pointer *oldest = &waiting.ring[waiting.first++ % COUNT_OF(waiting.ring)];
    struct slot target = oldest->target;
    if (COLOUR(target) == COLOUR_UNREACHED && block_is_kept_by(target, oldest->address) &&
        may_own(oldest->holder, target))
        visit(target, oldest->holder, COLOUR_REACHED, scratch.visit_count);
}

INLINE void reach_from(uintptr_t start, uintptr_t end, bool is_root)
{
    uintptr_t low = scratch.live.low, width = scratch.live.high - low;
    for (uintptr_t at = start; at + sizeof at <= end; at += sizeof at) {
        uintptr_t address = safe_load(at) & ADDRESS_MASK;
        struct slot target = address - low <= width ? any_slot_at(address) : (struct slot){0};
        if (!target.span || (is_root && is_dead_local(at)))
            continue;
        __builtin_prefetch(target.block, 1);
        __builtin_prefetch((void *)address);
        if (waiting.end - waiting.first == COUNT_OF(waiting.ring))
            follow_oldest_pointer();
        waiting.ring[waiting.end++ % COUNT_OF(waiting.ring)] =
            (struct waiting_pointer){at, address, target};
    }
}

// Those that `count_pointers` sees: in a block, at a whole number of words from its start.
static bool is_counted(uintptr_t holder)
{
    struct slot slot = block_pointed_at(holder);
    return slot.span && (holder - block_start(slot)) % sizeof holder == 0;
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
    // This one has been counted, if it is a reference at all.
    if (scratch.has_objects && holder && safe_load(holder) == address &&
        ((INDEX(target) && is_counted(holder)) || is_borrowed(holder, target)))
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

INLINE void reach_from_range(uintptr_t start, uintptr_t end, bool is_root)
{
    if (unlikely(scratch.unreached.high))
        reach_from_bytes(start, end, is_root);
    else
        reach_from(start, end, is_root);
}

static void reach_from_outside(uintptr_t start, uintptr_t end)
{
    static uintptr_t last_end;
    if (!scratch.unreached.high) {
        reach_from_range(round_up(start, sizeof start), end, true);
        return;
    }
    // Ranges come a page at a time, and an unaligned pointer may lie across two.
    reach_from_bytes(start == last_end ? start - sizeof start : start, end, true);
    last_end = end;
}

static void reach_from_root(uintptr_t start, uintptr_t end)
{
    if (start - scratch.mapping >= scratch.bytes)
        blocks_scan_outside(start, end, reach_from_outside);
}

INLINE void widen(struct stack_bounds *bounds, struct slot slot)
{
    bounds->low = smaller(bounds->low, block_start(slot));
    bounds->high = larger(bounds->high, block_end(slot));
}

// Visits the blocks that are roots by themselves, and leaves the rest unreached.
static void begin_colouring(const struct world *world, struct scan_result *result)
{
    size_t blocks = 0, bytes = 0;
    struct stack_bounds live = {UINTPTR_MAX, 0};
    stack_id stack = 0;
    bool is_loaders = false;
    FOR_EACH_LIVE_BLOCK (slot) {
        struct block_record *block = slot.block;
        blocks++;
        bytes += block_size(slot);
        widen(&live, slot);
        COLOUR(slot) = COLOUR_UNREACHED;
        INDEX(slot) = 0;
        // The loader's blocks hold thread-local storage, and it hides its pointers to them.
        if (block->allocated_stack != stack)
            is_loaders = traits_of(stack = block->allocated_stack) & SITE_TRAIT_LOADERS;
        if (unlikely(is_loaders || block->flags & BLOCK_IS_NO_LEAK))
            visit(slot, 0, COLOUR_REACHED, scratch.visit_count);
    }
    scratch.live = live;
    waiting.first = waiting.end;  // A scan that failed leaves some.
    result->live_blocks = blocks;
    result->live_bytes = bytes;
    if (world->count == 1 && this_thread && !this_thread->is_busy)
        return;
    // A thread was stopped while it resized these.
    FOR_EACH_SLOT (slot) {
        uintptr_t end = block_end(slot);
        if (slot.block->state == BLOCK_STATE_CHANGING && end <= slot_data_end(slot))
            reach_from_range(block_start(slot), end, false);
    }
}

// ctypes and PyLong_FromVoidPtr hand out pointers as numbers, which Python stores in pieces.
static NOINLINE void reach_from_integer(uintptr_t start, uintptr_t end)
{
    if (python.record.is_readable && python_is_usable())
        reach_if_pointer(address_in_integer(start, end - start), start);
}

INLINE void reach_from_block(uintptr_t start, uintptr_t end)
{
    if (unlikely(scratch.unreached.high))
        reach_from_integer(start, end);
    if (unlikely(scratch.has_objects))
        end = end_of_references(start, end);
    if (unlikely(end - start > 128) && span_at(start) && span_at(start)->kind == SPAN_KIND_HUGE)
        roots_visit_written(start, end, reach_from_root);
    else
        reach_from_range(start, end, false);
}

// Breadth first, so that each visit's holder is on a shortest chain from a root.
static void follow_visits(bool keeps_visits)
{
    enum { LOOKAHEAD = 12 };
    for (size_t next = scratch.followed;;) {
        while (next == scratch.visit_count && waiting.first != waiting.end)
            follow_oldest_pointer();
        if (next == scratch.visit_count)
            break;
        struct visit visit = scratch.visits[next++];
        if (next + LOOKAHEAD < scratch.visit_count) {
            struct visit later = scratch.visits[next + LOOKAHEAD];
            size_t bytes = smaller(later.block >> ADDRESS_BITS, 256);
            for (size_t at = 0; at < bytes; at += 64)
                __builtin_prefetch((void *)(start_of(later) + at));
        } else if (next == scratch.visit_count && !keeps_visits) {
            next = scratch.visit_count = 0;
        }
        reach_from_block(start_of(visit), end_of(visit));
    }
    scratch.followed = scratch.visit_count;
}

// Adds to the INDEX of unreached blocks. An object's pointers into itself are no references.
static void count_pointers(uintptr_t start, uintptr_t end)
{
    FOR_EACH_POINTER (at, target, start, end) {
        bool is_inside = at - block_start(target) < block_size(target);
        if (COLOUR(target) == COLOUR_UNREACHED && !is_borrowed(at, target) &&
            (!is_inside || safe_load(at) == object_of(target)))
            INDEX(target)++;
    }
}

static void count_from_root(uintptr_t start, uintptr_t end)
{
    if (start - scratch.mapping >= scratch.bytes)
        blocks_scan_outside(round_up(start, sizeof start), end, count_pointers);
}

// Finalization drops the references that still hold these, and loses many objects of its own.
static bool note_surpluses(const struct world *world)
{
    static struct block_record *by_stack[1024];  // This runs once.
    FOR_EACH_LIVE_BLOCK (slot)
        COLOUR(slot) = INDEX(slot) = 0;
    bool is_complete = roots_visit(world, ROOTS_ALL, count_from_root);
    FOR_EACH_LIVE_BLOCK (slot) {
        if (slot.span->kind == SPAN_KIND_HUGE)
            roots_visit_written(block_start(slot), block_end(slot), count_pointers);
        else
            count_pointers(block_start(slot),
                           end_of_references(block_start(slot), block_end(slot)));
    }
    roots_close();
    FOR_EACH_LIVE_BLOCK (slot) {
        uintptr_t object = is_complete ? object_of(slot) : 0;
        size_t surplus = object ? surplus_of(object, INDEX(slot)) : 0;
        if (!surplus || !is_candidate(slot, object))
            continue;
        // One spare reference to one object is how a cache is made to last.
        stack_id stack = slot.block->allocated_stack;
        struct block_record **latest = &by_stack[hash_combine(0, stack) % COUNT_OF(by_stack)];
        bool has_sibling = *latest && (*latest)->allocated_stack == stack;
        if (has_sibling)
            (*latest)->flags |= BLOCK_HAD_SURPLUS;
        if (has_sibling || surplus > 1) {
            slot.block->flags |= BLOCK_HAD_SURPLUS;
            any_had_surplus = true;
        }
        *latest = slot.block;
    }
    return is_complete;
}

// Gives `colour` to `first`, and to the unreached blocks that it leads to. Their INDEX stays.
static void paint_from(struct slot first, enum colour colour)
{
    size_t base = scratch.visit_count, settled = scratch.settled;
    visit(first, 0, colour, INDEX(first));
    while (scratch.visit_count > base) {
        struct visit next = scratch.visits[--scratch.visit_count];
        FOR_EACH_POINTER (at, target, start_of(next), end_of(next)) {
            if (COLOUR(target) == COLOUR_UNREACHED && may_own(at, target))
                visit(target, at, colour, INDEX(target));
        }
    }
    scratch.settled = settled;
}

// Leaves the surplus of each unreached object in its INDEX. Those that owe their life to none are
// garbage, which the collector will see to, and count as reached.
static void sort_out_objects(bool keeps_visits)
{
    FOR_EACH_WITH_COLOUR (slot, COLOUR_UNREACHED)
        count_pointers(block_start(slot), block_end(slot));
    bool has_surplus = false;
    FOR_EACH_WITH_COLOUR (slot, COLOUR_UNREACHED) {
        uintptr_t object = object_of(slot);
        bool is_judged = !extensions.are_finalized || slot.block->flags & BLOCK_HAD_SURPLUS;
        INDEX(slot) = object && is_judged ? surplus_of(object, INDEX(slot)) : 0;
        has_surplus |= INDEX(slot);
    }
    if (has_surplus) {
        FOR_EACH_WITH_COLOUR (slot, COLOUR_UNREACHED) {
            if (INDEX(slot))
                paint_from(slot, COLOUR_POINTED_AT);
        }
    }
    FOR_EACH_WITH_COLOUR (slot, COLOUR_UNREACHED) {
        uintptr_t object = object_of(slot);
        if (object && (extensions.are_finalized || flags_of_type_of(object) & TYPE_IS_COLLECTED ||
                       object_is_lasting(object)))
            visit(slot, 0, COLOUR_REACHED, scratch.visit_count);
    }
    follow_visits(keeps_visits);
    if (has_surplus) {
        FOR_EACH_WITH_COLOUR (slot, COLOUR_POINTED_AT)
            COLOUR(slot) = COLOUR_UNREACHED;
    }
}

static bool reach_all(const struct world *world, enum roots which, bool keeps_visits)
{
    bool is_complete = roots_visit(world, which, reach_from_root);
    if (is_complete)
        follow_visits(keeps_visits);
    if (is_complete && scratch.has_objects && which == ROOTS_ALL)
        sort_out_objects(keeps_visits);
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
        widen(&unreached, slot);
        has_candidate = has_candidate || could_be_finding(slot, INDEX(slot));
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
            reach_from_block(block_start(slot), block_end(slot));
    }
    if (is_complete)
        follow_visits(true);
    roots_close();
    return is_complete;
}

static bool map_scratch(size_t blocks)
{
    size_t slots = (size_t)4 << (63 - __builtin_clzl(blocks + 1));
    size_t each = sizeof(struct visit) + sizeof(struct leader) + sizeof(struct site_group);
    size_t bytes = round_up(blocks * each + (slots + blocks) * sizeof(uint32_t), root.page_bytes);
    scratch = (struct scratch){os_map(bytes, PROT_READ | PROT_WRITE, MAP_NORESERVE), bytes,
                               .slot_mask = slots - 1, .has_objects = references_are_checked()};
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
    size_t most_blocks = blocks_begin();
    if (!most_blocks || !map_scratch(most_blocks) ||
        (purpose == SCAN_FOR_SURPLUS_TOO && !note_surpluses(world)))
        return false;
    begin_colouring(world, result);
    bool needs_origins = purpose == SCAN_FOR_GROWTH_TOO;
    // Globals go first: a local that points into a global's structure only borrows from it.
    if ((needs_origins && !reach_all(world, ROOTS_GLOBALS, true)) ||
        !reach_all(world, ROOTS_ALL, needs_origins || births.starts) ||
        !look_again(world, result->live_blocks))
        return false;
    if (needs_origins)
        groups_find_origins();
    bool has_lost = scratch.settled < result->live_blocks;
    if (has_lost)
        groups_sort_out_lost(result->live_blocks);
    if (has_lost || purpose == SCAN_FOR_GROWTH_TOO) {
        FOR_EACH_LIVE_BLOCK (slot) {
            if (COLOUR(slot) != COLOUR_REACHED) {
                groups_add(slot);
                slot.block->flags |= BLOCK_IS_NO_LEAK;
            } else if (purpose == SCAN_FOR_GROWTH_TOO && !(slot.block->flags & BLOCK_WAS_SEEN)) {
                groups_add(slot);
            }
        }
    }
    result->groups = (uintptr_t)scratch.groups;
    result->group_count = scratch.group_count;
    result->visits = (uintptr_t)scratch.visits;
    return true;
}

uintptr_t scan_holder_of(uintptr_t start)
{
    struct slot slot = block_pointed_at(start);
    return slot.span && COLOUR(slot) == COLOUR_REACHED ? scratch.visits[INDEX(slot)].holder : 0;
}

void scan_mark_all_seen(void)
{
    FOR_EACH_LIVE_BLOCK (slot)
        slot.block->flags |= BLOCK_WAS_SEEN;
}

bool scan_found_candidates(void)
{
    return scratch.has_candidate;
}
