// The depot is a tree of stacks, innermost frame first, and doubles as the unwinder's cache.
//
// Which word holds a frame's return address depends only on the frames inside it. So a record
// stores, with each return address, where it was found, and capturing a known stack is no more
// than comparing those words. The comparison starts with the stack that this thread last saw from
// the same place. Where a word differs, the value found leads to the record that branches off
// there. Only a stack never seen before is unwound by the tables.
//
// Records are only ever added, under LOCK_STACKS; readers take no lock.
#include "stacks/depot.h"

#include "base/lock.h"
#include "base/os.h"
#include "lookup/code.h"
#include "session/session.h"
#include "stacks/modules.h"
#include "stacks/python/frames.h"
#include "stacks/python/mixed_stacks.h"
#include "stacks/unwind.h"

// The top 16 bits of a frame's word say where it is, in words from the previous frame's.
enum {
    ROUTE_VIA_FP = 0x8000,  // count down to a saved frame pointer and follow it; else count up
    ROUTE_UNKNOWN = 0xffff,
};

// A brief stack is also what makes an allocation site. It has this many frames, not counting those
// of libraries that act for their caller. Unoptimised code, known by its frame pointers, has more
// layers, so there two frames count as one.
enum { BRIEF_FRAMES = 4 };

// In a record's entry: it passes through a module that has been unloaded, so it must never match.
enum { ENTRY_IS_STALE = 2 };

// Finds a record by where it branches off.
struct branch_table {
    size_t mask, used;
    stack_id ids[];
};

static struct branch_table *branches;
static struct growing depot;
static size_t used_words;

INLINE uint64_t *frames_of(struct stack_record *record)
{
    return (uint64_t *)(record + 1);
}

INLINE bool are_same_frame(uint64_t a, uint64_t b)
{
    return (a ^ b) << (64 - ADDRESS_BITS) == 0;
}

// Records that share no frame hang from their entry point instead of from a parent.
INLINE size_t branch_hash(int32_t entry, stack_id parent, unsigned depth, uintptr_t pc)
{
    return ((pc + ((uint64_t)(parent ^ entry) << 26) + depth) * 0x9e3779b97f4a7c15) >> 38;
}

INLINE stack_id find_branch(int32_t entry, stack_id parent, unsigned depth, uintptr_t pc)
{
    const struct branch_table *table = load_acquire(&branches);
    for (size_t at = branch_hash(entry, parent, depth, pc);; at++) {
        stack_id id = load_acquire(&table->ids[at & table->mask]);
        struct stack_record *record = stack_record(id);
        if (likely(record->parent == parent && record->shared == depth && record->entry == entry &&
                   (frames_of(record)[depth] & ADDRESS_MASK) == pc) ||
            !id)
            return id;
    }
}

static void add_branch(struct branch_table *table, stack_id id)
{
    struct stack_record *record = stack_record(id);
    uintptr_t pc = frames_of(record)[record->shared] & ADDRESS_MASK;
    size_t at = branch_hash(record->entry, record->parent, record->shared, pc);
    // A module that is loaded again and again would otherwise pile up records in one place.
    stack_id old;
    while ((old = table->ids[at & table->mask]) && !(stack_record(old)->entry & ENTRY_IS_STALE))
        at++;
    store_release(&table->ids[at & table->mask], id);
    table->used += !old;
}

// The old table stays, for readers that are still in it.
static bool grow_branches(size_t size)
{
    struct branch_table *table = metadata_allocate(sizeof *table + size * sizeof(stack_id));
    if (!table)
        return false;
    table->mask = size - 1;
    for (size_t i = 0; branches && i <= branches->mask; i++) {
        if (branches->ids[i] && !(stack_record(branches->ids[i])->entry & ENTRY_IS_STALE))
            add_branch(table, branches->ids[i]);
    }
    struct branch_table *old = __atomic_exchange_n(&branches, table, __ATOMIC_ACQ_REL);
    if (old)
        metadata_discard(old->ids, (old->mask + 1) * sizeof *old->ids);
    return true;
}

enum { HEADER_WORDS = sizeof(struct stack_record) / sizeof(uint64_t) };

void depot_start(void)
{
    depot = metadata_begin_growing(256 * MB);
    root.depot = depot.start;
    used_words = FIRST_STACK;  // record 0 is the empty stack
    if (!root.depot || !grow_branches(2048))
        session_fail("there is not enough address space to start");
}

static unsigned route_of(enum unwind_step step, uintptr_t previous_slot, uintptr_t fp_slot,
                         uintptr_t slot)
{
    uintptr_t bytes = step == STEP_FIXED ? slot - previous_slot : previous_slot - fp_slot;
    if (step == STEP_OTHER || bytes % sizeof(uintptr_t) ||
        bytes / sizeof(uintptr_t) >= ROUTE_VIA_FP - 1)
        return ROUTE_UNKNOWN;
    return bytes / sizeof(uintptr_t) | (step == STEP_FIXED ? 0 : ROUTE_VIA_FP);
}

// In half frames.
static unsigned weight_of(uint64_t frame)
{
    const struct module_record *module = module_at((frame & ADDRESS_MASK) - 1);
    return module && module->acts_for_caller ? 0 : frame >> ADDRESS_BITS & ROUTE_VIA_FP ? 1 : 2;
}

// In a Python program, a stack ends with the caller of the innermost evaluator, and another record
// starts there. Each part has a few thousand variants, where whole stacks would have their product.
static const char OUTER_PART[] = "";

// Where to record from: the entry point's frame, and the slot of the first return address.
struct start {
    const uintptr_t *frame;
    uintptr_t slot;
};

INLINE unsigned unwind_with_routes(struct start start, uint64_t *frames, bool is_brief,
                                   bool *goes_on)
{
    struct unwinder unwinder;
    if (!unwind_to_caller(&unwinder, start.frame))
        return 0;
    bool may_cut = !is_brief && unwinder.return_slot == start.slot;
    uintptr_t evaluator = may_cut ? frames_innermost_evaluator() : 0;
    for (unsigned skipped = 0; unwinder.return_slot != start.slot; skipped++) {
        if (skipped == STACK_DEPTH || unwind_step(&unwinder) == STEP_NONE)
            return 0;
    }
    unsigned count = 0;
    frames[count++] = unwinder.frame.pc;
    for (unsigned weight = 0; count < STACK_DEPTH && !*goes_on;) {
        if (is_brief && (weight += weight_of(frames[count - 1])) >= 2 * BRIEF_FRAMES)
            break;
        uintptr_t previous_slot = unwinder.return_slot, fp_slot = unwinder.fp_slot;
        uintptr_t bottom = unwinder.frame.sp;
        enum unwind_step step = unwind_step(&unwinder);
        if (step == STEP_NONE)
            break;
        uint64_t route = route_of(step, previous_slot, fp_slot, unwinder.return_slot);
        frames[count++] = route << ADDRESS_BITS | (unwinder.frame.pc + unwinder.was_interrupted);
        evaluator = route == ROUTE_UNKNOWN ? 0 : evaluator;
        *goes_on = bottom <= evaluator && evaluator < unwinder.frame.sp;
    }
    module_at(unwinder.frame.pc - 1);  // so that the last frame can be named too
    return count;
}

// Decides what the guard policy needs to know about a new record.
static void classify(stack_id id, const uint64_t *frames, unsigned count)
{
    struct stack_record *record = stack_record(id);
    unsigned responsible = 0, shared_weight = 0;
    while (responsible + 1 < count && !weight_of(frames[responsible]))
        responsible++;
    uintptr_t pc = (frames[responsible] & ADDRESS_MASK) - 1;
    const struct module_record *module = module_at(pc);
    record->site_traits |= (module && module->is_chosen ? SITE_TRAIT_CHOSEN : 0) |
                           (code_is_unchecked(pc) ? SITE_TRAIT_UNCHECKED : 0);
    for (unsigned i = 0; i < record->shared && shared_weight < 2 * BRIEF_FRAMES; i++)
        shared_weight += weight_of(frames[i]);
    record->site = shared_weight < 2 * BRIEF_FRAMES ? id : stack_record(record->parent)->site;
}

static stack_id append(struct stack_record header, const uint64_t *frames)
{
    ASSERT(lock_is_held(LOCK_STACKS) && header.count <= STACK_DEPTH + 1);
    size_t words = HEADER_WORDS + header.count;
    if (!metadata_grow(&depot, (used_words + words) * sizeof(uint64_t)))
        return 0;
    stack_id id = (stack_id)used_words;
    *stack_record(id) = header;
    used_words += words;
    for (unsigned i = 0; i < header.count; i++)
        frames_of(stack_record(id))[i] = frames[i];
    return id;
}

static stack_id add_record(struct stack_record header, const uint64_t *frames)
{
    if (branches->used * 4 > branches->mask && !grow_branches(2 * (branches->mask + 1)))
        return 0;
    stack_id id = append(header, frames);
    if (id) {
        classify(id, frames, header.count);
        add_branch(branches, id);
    }
    return id;
}

// It is no part of the tree, and to the guard policy it looks like its native stack.
stack_id depot_add_mixed(struct mixed_stack mixed, stack_id outer)
{
    struct stack_record header = *stack_record(mixed.native_stack);
    header.shared = MIXED_STACK;
    header.parent = outer;
    header.site_traits &= SITE_TRAIT_OWNER_IS_KNOWN - 1;
    header.count = sizeof mixed / sizeof(uint64_t);
    return append(header, (const uint64_t *)&mixed);
}

bool depot_is_nearly_full(void)
{
    return used_words * sizeof(uint64_t) > smaller(depot.most_bytes, os_mapping_limit / 16) / 8 * 7;
}

// `frames` is followed by a null frame, which ends a stack that is a prefix of a stored one.
static stack_id intern(int32_t entry, const uint64_t *frames, unsigned count, bool goes_on)
{
    unsigned depth = 0;
    for (stack_id parent = 0, id;; parent = id) {
        id = find_branch(entry, parent, depth, frames[depth] & ADDRESS_MASK);
        if (!id) {
            uint8_t traits = goes_on && depth < count ? SITE_TRAIT_GOES_ON : 0;
            return add_record((struct stack_record){.entry = entry,
                                                    .site_traits = traits,
                                                    .parent = parent,
                                                    .shared = depth,
                                                    .count = larger(count, depth + 1)},
                              frames);
        }
        struct stack_record *record = stack_record(id);
        while (depth < record->count && are_same_frame(frames_of(record)[depth], frames[depth]))
            depth++;
        if (depth == record->count)
            return id;
    }
}

static NOINLINE stack_id capture_by_tables(int32_t entry, struct start start)
{
    uint64_t frames[STACK_DEPTH + 1] = {0};
    lock_acquire(LOCK_STACKS);
    // When the depot is nearly full, brief stacks still fit.
    bool is_brief = (entry & 1) == BRIEF_STACK || depot_is_nearly_full();
    bool goes_on = false;
    unsigned count = unwind_with_routes(start, frames, is_brief, &goes_on);
    stack_id id = intern(entry, frames, count, goes_on);
    lock_release(LOCK_STACKS);
    return id;
}

// From the slot of one return address to that of the next. The route must be known.
INLINE uintptr_t follow_route(uintptr_t slot, size_t route)
{
    if (likely(route < ROUTE_VIA_FP))
        return slot + route * sizeof slot;
    return safe_load(slot - (route - ROUTE_VIA_FP) * sizeof slot) + sizeof slot;
}

// Compares the stack with the record's frames after `*depth`, which was found at `*slot`. Returns
// whether they all agree; if not, the two say where the difference is, or `*slot` is 0 for unknown.
INLINE bool agrees_with(struct stack_record *record, size_t *depth, uintptr_t *slot)
{
    while (++*depth < record->count) {
        uint64_t expected = frames_of(record)[*depth];
        size_t route = expected >> ADDRESS_BITS;
        if (unlikely(route >= ROUTE_VIA_FP) && unlikely(route == ROUTE_UNKNOWN)) {
            *slot = 0;
            return false;
        }
        *slot = follow_route(*slot, route);
        if (unlikely(!are_same_frame(safe_load(*slot), expected)))
            return false;
    }
    return true;
}

// The stack agrees with `id` before `depth`, and has another frame there, at `slot`.
static NOINLINE stack_id follow_branches(stack_id *guess, int32_t entry, struct start start,
                                         stack_id id, size_t depth, uintptr_t slot)
{
    // The oldest record with the frames so far is the one that others branch off from.
    while (slot && depth && stack_record(id)->shared >= depth)
        id = stack_record(id)->parent;
    struct stack_record *oldest = stack_record(id);
    if (slot && depth && oldest->entry == entry &&
        are_same_frame(safe_load(slot), frames_of(oldest)[depth]) &&
        agrees_with(oldest, &depth, &slot))
        return *guess = id;
    while (slot && (id = find_branch(entry, id, depth, safe_load(slot) & ADDRESS_MASK))) {
        if (agrees_with(stack_record(id), &depth, &slot))
            return *guess = id;
    }
    return *guess = capture_by_tables(entry, start);
}

INLINE stack_id capture_from(stack_id *guess, const char *call, enum stack_length length,
                             struct start start)
{
    int32_t entry = 4 * (int32_t)(call - (const char *)&root) + length;
    uintptr_t slot = start.slot, pc = *(const uintptr_t *)slot;
    stack_id id = *guess;
    struct stack_record *record = stack_record(id);
    size_t depth = 0;
    if (unlikely(record->entry != entry || !are_same_frame(frames_of(record)[0], pc)))
        id = 0;
    else if (likely(agrees_with(record, &depth, &slot)))
        return id;
    return follow_branches(guess, entry, start, id, depth, slot);
}

INLINE stack_id capture_native(stack_id *guess, struct caller caller, enum stack_length length)
{
    return capture_from(guess, caller.call, length,
                        (struct start){caller.frame, (uintptr_t)(caller.frame + 1)});
}

INLINE stack_id capture_outer_part(stack_id guess, struct caller caller, stack_id inner)
{
    struct stack_record *record = stack_record(inner);
    if (!(record->site_traits & SITE_TRAIT_GOES_ON))
        return 0;
    uintptr_t slot = (uintptr_t)(caller.frame + 1);
    for (size_t depth = 1; depth < record->count; depth++)
        slot = follow_route(slot, frames_of(record)[depth] >> ADDRESS_BITS);
    return capture_from(&guess, OUTER_PART, WHOLE_STACK, (struct start){caller.frame, slot});
}

INLINE size_t place_of(struct caller caller, enum stack_length length)
{
    return caller.frame[1] + ((uintptr_t)caller.frame >> 4) * 5 + length * 77;
}

INLINE stack_id *recent_guess(struct recent_stacks *recent, size_t place)
{
    return &recent->ids[place % COUNT_OF(recent->ids)];
}

// The interpreter reaches one place by countless paths, and the thread's previous stack tells which
// is likely. What each step will read is fetched during the step before.
static NOINLINE stack_id capture_mixed(struct recent_stacks *recent, struct caller caller,
                                       enum stack_length length)
{
    static stack_id guesses[1 << 16];
    struct python_position position;
    stack_id *recent_here = recent_guess(recent, place_of(caller, length));
    if (unlikely(!mixed_stack_begin(&position, recent, caller, length)))
        return capture_native(recent_here, caller, length);
    uint64_t place = position.keys.innermost + ((uint64_t)recent->latest << 32);
    stack_id *guess = &guesses[hash_combine(place, caller.frame[1]) >> 48];
    stack_id guessed = load_acquire(guess), inner = guessed;
    if (unlikely(!mixed_stack_recall(&position, recent, length)))
        return capture_native(recent_here, caller, length);
    if (unlikely(!are_same_frame(frames_of(stack_record(inner))[0], caller.frame[1])))
        inner = *recent_here;
    capture_native(&inner, caller, length);
    if (unlikely(inner != guessed))
        store_release(guess, *recent_here = inner);
    recent->latest = position.mixed.native_stack = inner;
    mixed_stack_prefetch(&position);
    return mixed_stack_of(&position, caller, capture_outer_part(position.outer, caller, inner));
}

stack_id depot_capture(struct recent_stacks *recent, struct caller caller, enum stack_length length)
{
    if (unlikely(python.module))
        return capture_mixed(recent, caller, length);
    return capture_native(recent_guess(recent, place_of(caller, length)), caller, length);
}

stack_id depot_next_id(void)
{
    return (stack_id)larger(used_words, FIRST_STACK);
}

void depot_forget(stack_id first, uintptr_t start, uintptr_t end)
{
    ASSERT(lock_is_held(LOCK_STACKS));
    for (stack_id id = first; id < used_words; id = stack_after(id)) {
        struct stack_record *record = stack_record(id);
        for (unsigned i = 0; i < record->count && record->shared != MIXED_STACK; i++) {
            if ((frames_of(record)[i] & ADDRESS_MASK) - start <= end - start)
                record->entry |= ENTRY_IS_STALE;
        }
    }
}

void depot_assert_sound(void)
{
    stack_id id = FIRST_STACK;
    for (; id < used_words; id = stack_after(id)) {
        struct stack_record *record = stack_record(id);
        const uint64_t *frames = frames_of(record);
        ASSERT(record->parent < id && record->site <= id);
        if (record->shared == MIXED_STACK) {
            ASSERT(((const struct mixed_stack *)frames)->native_stack < id);
            continue;
        }
        ASSERT(record->shared < record->count && !record->parent == !record->shared);
        for (unsigned i = 0; i < record->shared; i++)
            ASSERT(are_same_frame(frames[i], frames_of(stack_record(record->parent))[i]));
        uintptr_t pc = frames[record->shared] & ADDRESS_MASK;
        ASSERT(record->entry & ENTRY_IS_STALE ||
               find_branch(record->entry, record->parent, record->shared, pc) == id);
    }
    ASSERT(id == used_words);
}
