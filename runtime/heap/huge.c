#include "heap/huge.h"

#include "base/lock.h"
#include "base/os.h"
#include "heap/guarded.h"
#include "heap/locking.h"
#include "lookup/shadow.h"
#include "session/session.h"

#include <sys/mman.h>

enum { MAPPINGS_PER_FENCE = 2, REDZONE_BYTES = 512 };

// Faulting pages in costs far more than moving them, so those of a few freed blocks are kept.
// LOCK_SPANS covers these.
static struct span_record *spares[4];
#define LARGEST_SPARE (32 * MB)

static struct span_record *new_span(size_t data_bytes, size_t alignment)
{
    size_t lead = smaller(larger(alignment, root.page_bytes), GRANULE_BYTES);
    size_t bytes = round_up(lead + data_bytes + root.page_bytes, GRANULE_BYTES);
    uintptr_t mapping = os_map_aligned(bytes, larger(alignment, GRANULE_BYTES),
                                       alignment > GRANULE_BYTES ? lead : 0, PROT_NONE, 0);
    if (!mapping)
        return NULL;
    // Making it writable is when the kernel refuses what it would have refused to glibc.
    bool fenced = mappings_claim(MAPPINGS_PER_FENCE);
    struct span_record *span = NULL;
    if (os(mprotect, fenced ? mapping + lead : mapping, fenced ? data_bytes : bytes,
           PROT_READ | PROT_WRITE) == 0) {
        span = span_add(&(struct span_record){
            .kind = SPAN_KIND_HUGE,
            .is_fenced = fenced,
            .mapping = mapping,
            .mapping_bytes = bytes,
            .first_slot = mapping + lead,
            .slot_bytes = bytes - lead,
            .data_bytes = data_bytes,
            .slot_count = 1,
            .slots_carved = 1,
        });
    }
    if (!span) {
        os(munmap, mapping, bytes);
        mappings_return(fenced ? MAPPINGS_PER_FENCE : 0);
    }
    return span;
}

static void return_fence(struct span_record *span)
{
    mappings_return(span->is_fenced ? MAPPINGS_PER_FENCE : 0);
    span->is_fenced = false;
}

static void delete_span(struct span_record *span)
{
    uintptr_t mapping = span->mapping;
    size_t bytes = span->mapping_bytes;
    return_fence(span);
    span_remove(span);
    os(munmap, mapping, bytes);
}

static struct span_record *take_spare(size_t data_bytes)
{
    struct span_record *found = NULL;
    lock_acquire(LOCK_SPANS);
    for (size_t i = 0; i < COUNT_OF(spares) && !found; i++) {
        if (spares[i] && spares[i]->data_bytes == data_bytes) {
            found = spares[i];
            spares[i] = NULL;
        }
    }
    lock_release(LOCK_SPANS);
    if (found && shadow_is_kept &&
        os(mprotect, found->first_slot, data_bytes, PROT_READ | PROT_WRITE) < 0) {
        delete_span(found);
        return NULL;
    }
    return found;
}

static void add_spare(struct span_record *span)
{
    if (shadow_is_kept)  // A far overrun may land here.
        os(mprotect, span->first_slot, span->data_bytes, PROT_NONE);
    lock_acquire(LOCK_SPANS);
    for (size_t i = 0; i < COUNT_OF(spares) && span; i++) {
        struct span_record *older = spares[i];
        spares[i] = span;
        span = older;
    }
    lock_release(LOCK_SPANS);
    if (span)
        delete_span(span);
}

uintptr_t huge_take(size_t room, size_t alignment, bool needs_zeros, enum outcome *outcome)
{
    size_t page = root.page_bytes;
    size_t redzone = *outcome == OUTCOME_GUARDED || alignment > REDZONE_BYTES ? 0 : REDZONE_BYTES;
    size_t data_bytes = round_up(larger(room, 1) + 2 * redzone, page);
    struct span_record *span = needs_zeros || alignment > page ? NULL : take_spare(data_bytes);
    if (!span && !(span = new_span(data_bytes, alignment)))
        return 0;
    if (!locking_admit(span->first_slot, data_bytes)) {
        delete_span(span);
        return 0;
    }
    if (*outcome == OUTCOME_GUARDED && !span->is_fenced)
        *outcome = OUTCOME_MAPPING_LIMIT;
    span->has_guards = *outcome == OUTCOME_GUARDED;
    if (redzone || alignment > page)
        return span->first_slot + redzone;
    return guarded_place(span->first_slot, data_bytes, room, alignment);
}

// Only for a size that the program has freed before, and so may well ask for again.
static void keep_pages(const struct span_record *span)
{
    enum { KEEP_OLD_RANGE = 4 };  // MREMAP_DONTUNMAP, Linux 5.7
    static size_t recent_sizes[16];
    size_t bytes = span->data_bytes;
    size_t *recent = &recent_sizes[hash_combine(0, bytes) % COUNT_OF(recent_sizes)];
    bool is_repeat = *recent == bytes;
    *recent = bytes;
    if (!is_repeat ||
        bytes > smaller(LARGEST_SPARE, smaller(options.memory_limit, os_mapping_limit / 4) / 16) ||
        locking_has_begun || session->memory_is_low)
        return;
    struct span_record *heir = new_span(bytes, 1);
    if (heir && os(mremap, span->first_slot, bytes, bytes,
                   MREMAP_MAYMOVE | MREMAP_FIXED | KEEP_OLD_RANGE, heir->first_slot) >= 0)
        add_spare(heir);
    else if (heir)
        delete_span(heir);
}

void huge_retire(struct thread *thread, struct slot slot)
{
    struct span_record *span = slot.span;
    store_release(&slot.block->state, BLOCK_STATE_FREED);
    if (!(slot.block->flags & BLOCK_WAS_REPROTECTED))
        keep_pages(span);
    if (!os_forbid(span->mapping, span->mapping_bytes)) {
        os(munlock, span->mapping, span->mapping_bytes);
        os(madvise, span->mapping, span->mapping_bytes, MADV_DONTNEED);
        os(mprotect, span->mapping, span->mapping_bytes, PROT_NONE);
    }
    if (shadow_is_kept)
        shadow_clear(slot.address, span->data_bytes);
    return_fence(span);
    // The least weight bounds how many mappings wait.
    quarantine_put(thread, QUEUE_HUGE, slot, larger(span->mapping_bytes, 8 * MB));
}

void huge_recycle(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        delete_span(span_at(address_of(batch->slots[i])));
}
