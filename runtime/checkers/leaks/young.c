#include "checkers/leaks/young.h"

#include "base/os.h"
#include "checkers/leaks/references.h"
#include "checkers/leaks/scan.h"
#include "heap/births.h"
#include "lookup/foreign.h"
#include "session/session.h"
#include "stacks/owners.h"
#include "stacks/python/frames.h"
#include "threads/thread.h"

enum { MOST_SURVIVORS = 1 << 15, MOST_BYTES_READ = 1 << 20 };

// The world is not stopped, so nothing is noted in the heap's own records.
struct survivor {
    struct block_record record;
    uintptr_t start, object;
    uint32_t pointers;
    uint8_t concern;  // the `enum young` that it gives if nothing accounts for it
    bool was_read;
};

static struct survivors {
    uintptr_t births[MOST_BIRTHS];
    struct survivor all[MOST_SURVIVORS];
    uint16_t places[2 * MOST_SURVIVORS];  // a hash table of 1 + index
    size_t count;
} * survivors;

// Blocks, by an address in them, and pages.
static uintptr_t holders[256];

void young_begin(void)
{
    if (!survivors && options.leaks != LEAKS_OFF && any_module_may_be_mine())
        survivors = metadata_allocate(sizeof *survivors);
    births = (struct births){survivors ? survivors->births : NULL, 0};
}

void young_note_phase(enum phase phase)
{
    births_note(phase);
}

static struct slot slot_of_survivor(struct survivor *survivor)
{
    uintptr_t offset = survivor->record.extent % (1 << OFFSET_BITS);
    return (struct slot){&foreign_slots.span, &survivor->record, survivor->start - offset};
}

static uint16_t *place_for(uintptr_t start)
{
    for (size_t at = hash_combine(0, start);; at++) {
        uint16_t *place = &survivors->places[at % COUNT_OF(survivors->places)];
        if (!*place || survivors->all[*place - 1].start == start)
            return place;
    }
}

static struct survivor *survivor_pointed_at(uintptr_t word)
{
    struct slot slot = block_pointed_at(word);
    if (!slot.span && !foreign_at(word))
        return NULL;
    word = round_down(word, sizeof word);
    size_t number = *place_for(slot.span ? block_start(slot) : word);
    if (!number && !slot.span)
        number = *place_for(word - PREFIX_BYTES);
    return number ? &survivors->all[number - 1] : NULL;
}

static bool read_record(uintptr_t start, struct block_record *record)
{
    struct slot slot = block_pointed_at(start);
    if (slot.span) {
        *record = *slot.block;
        return block_start(slot) == start && !(record->flags & BLOCK_IS_NO_LEAK);
    }
    size_t bytes = foreign_live_bytes(start);
    *record = (struct block_record){.extent = bytes << OFFSET_BITS,
                                    .allocated_stack = bytes ? foreign_at(start)->stack : 0};
    return bytes && !foreign_at(start)->is_no_leak;
}

static enum young concern_about(struct survivor *survivor, bool is_by_users_python)
{
    if (!survivor->object) {
        bool may_be_mine = traits_of(survivor->record.allocated_stack) & SITE_TRAIT_MAY_BE_MINE;
        return may_be_mine && options.leaks != LEAKS_ALL ? YOUNG_SUSPECT
               : may_be_mine                             ? YOUNG_DOUBTFUL
                                                         : YOUNG_NONE;
    }
    if (object_is_lasting(survivor->object))
        return YOUNG_NONE;
    if (surplus_may_be_mine(slot_of_survivor(survivor), survivor->object))
        return YOUNG_SUSPECT;
    return is_by_users_python && every_surplus_may_be_mine() ? YOUNG_DOUBTFUL : YOUNG_NONE;
}

// False if there are too many.
static bool list_survivors(enum phase least)
{
    while (survivors->count)
        *place_for(survivors->all[--survivors->count].start) = 0;
    bool has_objects = references_are_checked();
    enum phase phase = PHASE_RUNNER;
    for (size_t i = 0, count = smaller(births.count, MOST_BIRTHS); i < count; i++) {
        struct survivor new = {.start = births.starts[i]};
        if (new.start <= PHASE_TEST)
            phase = new.start;
        if (!read_record(new.start, &new.record))
            continue;
        uint16_t *place = place_for(new.start);
        if (!*place && survivors->count == MOST_SURVIVORS)
            return false;
        *place = *place ?: ++survivors->count;
        new.object = has_objects ? object_of(slot_of_survivor(&new)) : 0;
        new.concern = concern_about(&new, phase >= least);
        survivors->all[*place - 1] = new;
    }
    return births.count <= MOST_BIRTHS;
}

static void count_pointers(uintptr_t start, size_t bytes)
{
    uintptr_t end = end_of_references(start, start + smaller(bytes, MOST_BYTES_READ));
    for (uintptr_t at = start; at + sizeof at <= end; at += sizeof at) {
        uintptr_t word = safe_load(at);
        struct survivor *target = survivor_pointed_at(word);
        if (target && target->concern &&
            (!target->object || (round_down(word, sizeof word) == target->object &&
                                 !is_borrowed(at, slot_of_survivor(target)))))
            target->pointers++;
    }
}

static bool is_accounted_for(const struct survivor *survivor)
{
    return !survivor->concern ||
           (survivor->object ? !surplus_of(survivor->object, survivor->pointers)
                             : survivor->pointers);
}

// A plain block vouches for others only once it is held itself, or a lost ring would pass.
static enum young count_among_survivors(void)
{
    enum { MOST_ROUNDS = 16 };
    enum young worst = YOUNG_NONE;
    bool has_read = true;
    for (int round = 0; has_read && round <= MOST_ROUNDS; round++) {
        has_read = false;
        worst = YOUNG_NONE;
        for (size_t i = 0; i < survivors->count; i++) {
            struct survivor *each = &survivors->all[round % 2 ? survivors->count - 1 - i : i];
            if (!each->was_read && (each->object || is_accounted_for(each))) {
                count_pointers(each->start, block_size(slot_of_survivor(each)));
                each->was_read = has_read = true;
            }
            if (!is_accounted_for(each))
                worst = larger(worst, each->concern);
            else if (each->concern == YOUNG_SUSPECT && !each->object)
                worst = larger(worst, YOUNG_HELD);
        }
    }
    return worst;
}

static void count_from_holder(uintptr_t holder)
{
    struct slot slot = block_pointed_at(holder);
    if (slot.span && !survivor_pointed_at(holder))
        count_pointers(block_start(slot), block_size(slot));
    else if (!span_at(holder) && os_can_read(holder))
        count_pointers(holder, root.page_bytes);
}

enum young young_judge(enum phase least)
{
    if (!births.starts)
        return options.leaks != LEAKS_OFF && scan_has_candidates() ? YOUNG_SUSPECT : YOUNG_NONE;
    if (!list_survivors(least))
        return YOUNG_SUSPECT;
    size_t first = 0;
    while (first < survivors->count && !survivors->all[first].concern)
        first++;
    if (first == survivors->count)
        return YOUNG_NONE;
    enum young worst = count_among_survivors();
    if (worst <= YOUNG_HELD)
        return worst;
    frames_clear_popped();
    for (size_t i = 0; i < COUNT_OF(holders) && holders[i]; i++)
        count_from_holder(holders[i]);
    return count_among_survivors();
}

static void add_holder(uintptr_t holder)
{
    static size_t added;
    struct slot slot = block_pointed_at(holder);
    // A page of foreign blocks may have young ones, whose pointers must not count twice.
    if (!holder || stack_holds(thread_own_stack(), holder) || foreign_at(holder) ||
        (slot.span && survivor_pointed_at(holder)))
        return;
    holder = slot.span ? block_start(slot) : round_down(holder, root.page_bytes);
    for (size_t i = 0; i < COUNT_OF(holders); i++) {
        if (holders[i] == holder)
            return;
    }
    holders[added++ % COUNT_OF(holders)] = holder;
}

void young_learn_holders(void)
{
    for (size_t i = 0; survivors && i < survivors->count; i++) {
        if (!is_accounted_for(&survivors->all[i]))
            add_holder(scan_holder_of(survivors->all[i].start));
    }
}
