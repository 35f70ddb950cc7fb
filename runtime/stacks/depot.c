// The depot is a radix tree of stacks, innermost frame first, and doubles as the unwinder's cache.
//
// Which word holds a frame's return address depends only on the frames inside it. So a record
// stores, with each return address, where it was found, and capturing a known stack is no more
// than comparing those words. Where one differs, the value found leads to the record that
// branches off there. Only a stack never seen before is unwound by the tables.
//
// Records are only ever added, under LOCK_STACKS; readers take no lock.
#include "stacks/depot.h"

#include "base/lock.h"
#include "base/os.h"
#include "session/session.h"
#include "stacks/modules.h"
#include "stacks/unwind.h"

// The top 16 bits of a frame's word say where it is, in words from the previous frame's.
enum {
    ROUTE_VIA_FP = 0x8000,  // count down to a saved frame pointer and follow it; else count up
    ROUTE_UNKNOWN = 0xffff,
};

// So many frames, from the responsible one outwards, make an allocation site.
enum { SITE_DEPTH = 4 };

// Also what new stacks are cut to when the depot is nearly full.
enum { BRIEF_DEPTH = 8 };

// Finds a record by where it branches off.
struct branch_table {
    size_t mask, used;
    stack_id ids[];
};

static struct branch_table *branches;
static size_t depot_words, used_words;

INLINE uint64_t *frames_of(struct stack_record *record)
{
    return (uint64_t *)(record + 1);
}

INLINE size_t branch_hash(int32_t parent, unsigned depth, uintptr_t pc)
{
    return ((pc + ((uint64_t)(uint32_t)parent << 26) + depth) * 0x9e3779b97f4a7c15) >> 38;
}

INLINE stack_id find_branch(int32_t parent, unsigned depth, uintptr_t pc)
{
    const struct branch_table *table = load_acquire(&branches);
    for (size_t at = branch_hash(parent, depth, pc);; at++) {
        stack_id id = load_acquire(&table->ids[at & table->mask]);
        struct stack_record *record = stack_record(id);
        if (likely(record->parent == parent && (frames_of(record)[0] & ADDRESS_MASK) == pc &&
                   record->depth == depth && !record->is_stale) ||
            !id)
            return id;
    }
}

static void add_branch(struct branch_table *table, stack_id id)
{
    struct stack_record *record = stack_record(id);
    size_t at = branch_hash(record->parent, record->depth, frames_of(record)[0] & ADDRESS_MASK);
    while (table->ids[at & table->mask])
        at++;
    store_release(&table->ids[at & table->mask], id);
    table->used++;
}

// The old table stays, for readers that are still in it.
static bool grow_branches(size_t size)
{
    struct branch_table *table = metadata_allocate(sizeof *table + size * sizeof(stack_id));
    if (!table)
        return false;
    table->mask = size - 1;
    for (size_t i = 0; branches && i <= branches->mask; i++) {
        if (branches->ids[i] && !stack_record(branches->ids[i])->is_stale)
            add_branch(table, branches->ids[i]);
    }
    store_release(&branches, table);
    return true;
}

enum { HEADER_WORDS = sizeof(struct stack_record) / sizeof(uint64_t), FIRST_ID = HEADER_WORDS + 1 };

void depot_start(void)
{
    size_t bytes = smaller(256 * MB, os_address_space_limit() / 32);
    root.depot = (uintptr_t)metadata_allocate(bytes);
    depot_words = bytes / sizeof(uint64_t);
    used_words = FIRST_ID;  // record 0 is the empty stack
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

INLINE unsigned unwind_with_routes(const uintptr_t *entry_frame, uint64_t *frames, unsigned most)
{
    struct unwinder unwinder = {.frame = arch_registers_here()};
    while (unwinder.return_slot != (uintptr_t)(entry_frame + 1)) {
        if (!in_runtime(unwinder.frame.pc) || unwind_step(&unwinder) == STEP_NONE)
            return 0;
    }
    unsigned count = 0;
    frames[count++] = unwinder.frame.pc;
    while (count < most) {
        uintptr_t previous_slot = unwinder.return_slot, fp_slot = unwinder.fp_slot;
        enum unwind_step step = unwind_step(&unwinder);
        if (step == STEP_NONE)
            break;
        uint64_t route = route_of(step, previous_slot, fp_slot, unwinder.return_slot);
        frames[count++] = route << ADDRESS_BITS | (unwinder.frame.pc + unwinder.was_interrupted);
    }
    module_at(unwinder.frame.pc - 1);  // so that the last frame can be named too
    return count;
}

// Decides what the guard policy needs to know about a new record.
static void classify(stack_id id, const uint64_t *frames, unsigned count)
{
    struct stack_record *record = stack_record(id);
    const struct module_record *module = NULL;
    unsigned responsible = 0;
    while (responsible < count && (module = module_at((frames[responsible] & ADDRESS_MASK) - 1)) &&
           module->acts_for_caller)
        responsible++;
    record->in_chosen_module = module && module->is_chosen;
    bool shares_site = record->depth >= responsible + SITE_DEPTH;
    record->site = shares_site ? stack_record(record->parent)->site : id;
}

static stack_id add_record(int32_t parent, unsigned depth, const uint64_t *frames, unsigned count)
{
    size_t words = HEADER_WORDS + count - depth;
    if (used_words + words > depot_words ||
        (branches->used * 4 > branches->mask && !grow_branches(2 * (branches->mask + 1))))
        return 0;
    stack_id id = (stack_id)used_words;
    struct stack_record *record = stack_record(id);
    *record = (struct stack_record){.parent = parent, .depth = depth, .count = count - depth};
    used_words += words;
    for (unsigned i = depth; i < count; i++)
        frames_of(record)[i - depth] = frames[i];
    classify(id, frames, count);
    add_branch(branches, id);
    return id;
}

// `frames` is followed by a null frame, which ends a stack that is a prefix of a stored one.
static stack_id intern(int32_t parent, const uint64_t *frames, unsigned count)
{
    for (unsigned depth = 0;;) {
        stack_id id = find_branch(parent, depth, frames[depth] & ADDRESS_MASK);
        if (!id)
            return add_record(parent, depth, frames, larger(count, depth + 1));
        struct stack_record *record = stack_record(id);
        unsigned end = record->depth + record->count;
        while (depth < end &&
               ((frames_of(record)[depth - record->depth] ^ frames[depth]) & ADDRESS_MASK) == 0)
            depth++;
        if (depth == end)
            return id;
        parent = (int32_t)id;
    }
}

static NOINLINE stack_id capture_by_tables(int32_t entry, const uintptr_t *frame)
{
    uint64_t frames[STACK_DEPTH + 1] = {0};
    lock_acquire(LOCK_STACKS);
    bool is_whole = (entry & 1) == WHOLE_STACK && used_words < depot_words / 8 * 7;
    unsigned most = is_whole ? STACK_DEPTH : BRIEF_DEPTH;
    stack_id id = intern(entry, frames, unwind_with_routes(frame, frames, most));
    lock_release(LOCK_STACKS);
    return id;
}

stack_id depot_capture(struct caller caller, enum stack_length length)
{
    const uintptr_t *frame = caller.frame;
    int32_t entry = 2 * (int32_t)(caller.call - (const char *)&root) + length;
    uintptr_t slot = (uintptr_t)(frame + 1);
    stack_id id = find_branch(entry, 0, frame[1] & ADDRESS_MASK);
    while (likely(id)) {
        struct stack_record *record = stack_record(id);
        const uint64_t *expected = frames_of(record), *last = expected + record->count - 1;
        uintptr_t found;
        do {
            if (expected++ == last)
                return id;
            size_t route = *expected >> ADDRESS_BITS;
            if (likely(route < ROUTE_VIA_FP))
                slot += route * sizeof slot;
            else if (likely(route != ROUTE_UNKNOWN))
                slot = safe_load(slot - (route - ROUTE_VIA_FP) * sizeof slot) + sizeof slot;
            else
                return capture_by_tables(entry, frame);
            found = safe_load(slot);
        } while (likely(((found ^ *expected) << (64 - ADDRESS_BITS)) == 0));
        unsigned depth = record->depth + (unsigned)(expected - frames_of(record));
        id = find_branch((int32_t)id, depth, found & ADDRESS_MASK);
    }
    return capture_by_tables(entry, frame);
}

stack_id depot_forget(uintptr_t start, uintptr_t end)
{
    for (stack_id id = FIRST_ID; id < used_words; id += HEADER_WORDS + stack_record(id)->count) {
        struct stack_record *record = stack_record(id);
        for (unsigned i = 0; i < record->count; i++) {
            if ((frames_of(record)[i] & ADDRESS_MASK) - start <= end - start)
                record->is_stale = true;
        }
    }
    return (stack_id)used_words;
}
