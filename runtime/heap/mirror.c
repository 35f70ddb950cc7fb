#include "heap/mirror.h"

#include "base/glibc.h"
#include "base/lock.h"
#include "base/os.h"

#include <sys/mman.h>
#include <time.h>

void mirror_block_in_pages(uintptr_t start)
{
    struct slot slot = slot_of(start);
    uintptr_t first = round_down(start, SHADOW_GRANULE), end = start + block_size(slot);
    uintptr_t slack = round_up(end, SHADOW_GRANULE), last = round_down(end, SHADOW_GRANULE);
    shadow_fill(slot.address, first - slot.address, POISON_HEAP);
    shadow_clear(first, last - first);
    shadow_allow(last, end - last);
    shadow_fill(slack, slot_data_end(slot) - slack, POISON_HEAP);
}

static void mirror_existing_slot(struct slot slot)
{
    // If its owner was quicker, what was just written is stale: take it back and look again.
    for (uint8_t state; (state = load_acquire(&slot.block->state)) != BLOCK_STATE_CHANGING;) {
        uint64_t extent = slot.block->extent;
        mirror_empty_slots(slot, 1);
        if (state == BLOCK_STATE_LIVE)
            mirror_new_block(slot, block_start(slot), block_size(slot));
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (slot.block->state == state && slot.block->extent == extent)
            return;
        shadow_clear(slot.address, slot.span->data_bytes);
    }
}

static void mirror_unused_parts(struct span_record *span)
{
    uintptr_t unused = slot_number(span, span->slots_carved).address;
    shadow_fill(span->mapping, span->first_slot - span->mapping, POISON_HEAP);
    shadow_fill(unused, span->mapping + span->mapping_bytes - unused, POISON_HEAP);
    if (span->opens_as_carved)
        os(mprotect, span->mapping, span->mapping_bytes, PROT_READ | PROT_WRITE);
}

void mirror_existing_heap(void)
{
    lock_acquire(LOCK_POOLS);
    shadow_is_kept = true;
    FOR_EACH_SPAN (span) {
        if (span->kind == SPAN_KIND_LIGHT)
            mirror_unused_parts(span);
    }
    lock_release(LOCK_POOLS);
    // An allocation that has not seen that has, by now, at least marked its block as changing.
    if (!glibc_has_one_thread())
        os(nanosleep, &(struct timespec){.tv_nsec = 1000000});
    lock_acquire(LOCK_QUARANTINE);
    FOR_EACH_SPAN (span) {
        for (size_t number = 0; number < load_acquire(&span->slots_carved); number++)
            mirror_existing_slot(slot_number(span, number));
    }
    lock_release(LOCK_QUARANTINE);
}

static void drop_shadow(uintptr_t start, uintptr_t end)
{
    uintptr_t first = round_up((uintptr_t)shadow_of(start), root.page_bytes);
    uintptr_t last = round_down((uintptr_t)shadow_of(end), root.page_bytes);
    if (first < last)
        os(madvise, first, last - first, MADV_DONTNEED);
}

static bool needs_shadow(struct slot slot)
{
    uint8_t state = slot.block->state;
    return state == BLOCK_STATE_LIVE ||
           (state != BLOCK_STATE_FREED && (uint8_t)*shadow_of(slot.address) == POISON_SPARE_PAGES);
}

// A race with an allocation can only lose the poison on that block's slack.
void mirror_sweep_guarded(size_t freed_bytes)
{
    static size_t unswept_bytes, sweep_at = 64 * MB;
    if (add_atomically(&unswept_bytes, freed_bytes) < sweep_at)
        return;
    unswept_bytes = 0;
    size_t slots = 0;
    FOR_EACH_SPAN (span) {
        uintptr_t dead_from = span->first_slot;
        size_t count = span->kind == SPAN_KIND_GUARDED ? load_acquire(&span->slots_carved) : 0;
        for (size_t number = 0; number <= count; number++) {
            struct slot slot = slot_number(span, number);
            if (number == count || needs_shadow(slot)) {
                drop_shadow(dead_from, slot.address);
                dead_from = slot.address + span->slot_bytes;
            }
        }
        slots += count;
    }
    sweep_at = larger(64 * MB, slots * KB);  // so that sweeping costs little for each free
}
