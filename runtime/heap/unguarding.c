#include "heap/unguarding.h"

#include "base/fill.h"
#include "base/lock.h"
#include "base/os.h"
#include "heap/backend.h"
#include "heap/locking.h"
#include "heap/spans.h"
#include "pausing/world.h"

#include <sys/mman.h>

enum { OPEN = PROT_READ | PROT_WRITE };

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
    return count < COUNT_OF(probes);
}

static bool is_in_use(struct slot slot)
{
    return slot.block->state == BLOCK_STATE_LIVE || slot.block->state == BLOCK_STATE_CHANGING;
}

// That needs no new mapping, and saves one for each block.
static void open_between_blocks(struct span_record *span)
{
    uintptr_t first = 0, end = 0;
    for (size_t number = 0; number < span->slots_carved; number++) {
        struct slot slot = slot_number(span, number);
        if (is_in_use(slot) && slot.block->flags & BLOCK_WAS_REPROTECTED)
            return;
        if (is_in_use(slot)) {
            first = first ? first : slot.address;
            end = slot_data_end(slot);
        }
    }
    span->has_guards = !first || os(mprotect, first, end - first, OPEN) < 0;
}

// The kernel never joins mappings that got their pages apart, so a copy takes their place.
// Returns how many blocks the span has.
static size_t make_one_mapping(struct span_record *span)
{
    size_t bytes = span->mapping_bytes, blocks = 0;
    uintptr_t copy = os_map(bytes, OPEN, MAP_NORESERVE);
    if (copy)
        os(madvise, copy, bytes, MADV_NOHUGEPAGE);
    for (size_t number = 0; number < span->slots_carved; number++) {
        struct slot slot = slot_number(span, number);
        blocks += is_in_use(slot);
        if (copy && is_in_use(slot))
            copy_sparsely(copy + (slot.address - span->mapping), slot.address, span->data_bytes);
    }
    if (copy && os(mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, span->mapping) < 0)
        os(munmap, copy, bytes);
    return blocks;
}

static void unguard(struct thread *thread)
{
    mappings_refuse_more();
    FOR_EACH_SPAN (span) {
        if (span->kind == SPAN_KIND_GUARDED)
            open_between_blocks(span);
    }
    struct world world;
    if (!world_stop(&world, 0))
        return;
    FOR_EACH_SPAN (span) {
        size_t blocks =
            span->kind == SPAN_KIND_GUARDED && !span->has_guards ? make_one_mapping(span) : 0;
        thread->counters->outcomes[OUTCOME_MAPPING_LIMIT] += (int64_t)blocks;
        thread->counters->outcomes[OUTCOME_GUARDED] -= (int64_t)blocks;
    }
    world_resume(&world);
}

bool unguard_if_out_of_mappings(struct thread *thread)
{
    static bool is_done;
    if (load_acquire(&is_done) || backend != &mprotect_backend || locking_has_begun)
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
