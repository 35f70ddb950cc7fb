#include "heap/unguarding.h"

#include "base/fill.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/proc_files.h"
#include "base/text.h"
#include "heap/backend.h"
#include "heap/spans.h"
#include "pausing/world.h"
#include "session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum { OPEN = PROT_READ | PROT_WRITE };

static int64_t blocks_unguarded;

static bool is_out_of_mappings(void)
{
    // A shared one joins no other. Splitting a mapping is refused a little earlier than adding one.
    long probes[4];
    size_t count = 0;
    while (count < COUNT_OF(probes) &&
           (probes[count] = os(mmap, 0, 1, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        os(munmap, probes[i], 1);
    return count < COUNT_OF(probes) && probes[count] == -ENOMEM;  // Not the limit on locked memory.
}

static bool is_in_use(struct slot slot)
{
    return slot.block->state == BLOCK_STATE_LIVE || slot.block->state == BLOCK_STATE_CHANGING;
}

// Neighbouring slots, from one block in use to another.
struct run {
    struct span_record *span;
    uintptr_t start, end;
};

static void mark_blocks_in(uintptr_t start, uintptr_t end)
{
    for (uintptr_t page = start; page < end; page += root.page_bytes) {
        struct slot slot = slot_at(page);
        if (!slot.span || slot.span->kind != SPAN_KIND_GUARDED)
            return;
        block_set_flag(slot.block, BLOCK_WAS_REPROTECTED);
    }
}

// A copy would not be locked, shared, kept from cores and children, or have a protection key.
static void mark_if_special(const char *line)
{
    static uintptr_t start, end;
    if (*line < 'A' || *line > 'Z') {  // "START-END ...", and then the mapping's fields
        start = text_take_number(&line, 16);
        line++;
        end = text_take_number(&line, 16);
    } else if (matches_any_glob("VmFlags:* lo *\nVmFlags:* sh *\nVmFlags:* dd *\nVmFlags:* dc *\n"
                                "VmFlags:* wf *",
                                line) ||
               (matches_any_glob("ProtectionKey:*", line) && !matches_any_glob("* 0", line))) {
        mark_blocks_in(start, end);
    }
}

// A run ends at each block whose pages the program has changed. Those stay as they are.
static void visit_runs(void (*visit)(struct run run))
{
    FOR_EACH_SPAN (span) {
        struct run run = {span, 0, 0};
        for (size_t number = 0; span->kind == SPAN_KIND_GUARDED && number < span->slots_carved;
             number++) {
            struct slot slot = slot_number(span, number);
            if (is_in_use(slot) && !(slot.block->flags & BLOCK_WAS_REPROTECTED)) {
                run.start = run.start ? run.start : slot.address;
                run.end = slot_data_end(slot);
            } else if (is_in_use(slot) && run.start) {
                visit(run);
                run.start = 0;
            }
        }
        if (run.start)
            visit(run);
    }
}

// That needs no new mapping, and saves one for each block.
static void open_between_blocks(struct run run)
{
    run.span->has_guards = false;
    os(mprotect, run.start, run.end - run.start, OPEN);
}

// The kernel never joins mappings that got their pages apart, so a copy takes their place.
static void make_one_mapping(struct run run)
{
    size_t bytes = run.end - run.start;
    uintptr_t copy = os_map(bytes, OPEN, MAP_NORESERVE);
    if (copy)
        os(madvise, copy, bytes, MADV_NOHUGEPAGE);
    for (uintptr_t at = run.start; at < run.end; at += run.span->slot_bytes) {
        if (!is_in_use(slot_of(at)))
            continue;
        blocks_unguarded++;
        if (copy)
            copy_sparsely(copy + (at - run.start), at, run.span->data_bytes);
    }
    if (copy && os(mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, run.start) < 0)
        os(munmap, copy, bytes);
}

// Large blocks live in guarded spans even if they were counted as not chosen. No record says which
// were, so the summary errs towards fewer guards.
static void recount(struct thread *thread)
{
    int64_t guarded = 0, *outcomes = thread->counters->outcomes;
    for (size_t i = 0; i < COUNT_OF(session->counters); i++)
        guarded += session->counters[i].outcomes[OUTCOME_GUARDED];
    guarded = guarded < blocks_unguarded ? guarded : blocks_unguarded;
    outcomes[OUTCOME_MAPPING_LIMIT] += blocks_unguarded;
    outcomes[OUTCOME_GUARDED] -= guarded;
    outcomes[OUTCOME_NOT_CHOSEN] -= blocks_unguarded - guarded;
}

static void unguard(struct thread *thread)
{
    mappings_refuse_more();
    proc_visit_lines(AT_FDCWD, "/proc/thread-self/smaps", mark_if_special);
    visit_runs(open_between_blocks);
    struct world world;
    if (!world_stop(&world, 0))
        return;
    visit_runs(make_one_mapping);
    recount(thread);
    world_resume(&world);
}

bool unguard_if_out_of_mappings(struct thread *thread)
{
    static bool is_done;
    if (load_acquire(&is_done) || backend != &mprotect_backend)
        return false;
    uint64_t mask = os_block_signals();
    lock_acquire(LOCK_GRAPHS);  // Stopping the threads takes every lock, and this one is first.
    if (!is_done && is_out_of_mappings()) {
        unguard(thread);
        store_release(&is_done, true);
    }
    lock_release(LOCK_GRAPHS);
    os_restore_signals(mask);
    return is_done;
}
