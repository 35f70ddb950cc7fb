#include "heap/light.h"

#include "base/os.h"
#include "heap/limits.h"
#include "heap/locking.h"
#include "session/session.h"

#include <sys/mman.h>

// At each end of a span, so that a short overrun of the first or last block stays inside it.
enum { LIGHT_MARGIN = 1024 + LIGHT_SKEW };

struct span_record light_classes[CLASS_COUNT];

struct span_record *light_new_span(unsigned size_class, size_t previous_bytes)
{
    size_t slot_bytes = class_units(size_class) * LIGHT_UNIT;
    size_t most = round_up(smaller(16 * MB, os_mapping_limit / 128 + 1), GRANULE_BYTES);
    size_t bytes = smaller(larger(2 * previous_bytes, GRANULE_BYTES), most);
    bool is_closed = limits_count_writable || shadow_is_kept || options.inserts_checks;
    uintptr_t mapping =
        os_map_aligned(bytes, GRANULE_BYTES, 0, is_closed ? PROT_NONE : PROT_READ | PROT_WRITE, 0);
    if (!mapping)
        return NULL;
    bool is_dense = previous_bytes && light_fills_pages(slot_bytes);
    os(madvise, mapping, bytes, is_dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    struct span_record layout = {
        .kind = SPAN_KIND_LIGHT,
        .size_class = size_class,
        .opens_as_carved = is_closed,
        .mapping = mapping,
        .mapping_bytes = bytes,
        .first_slot = mapping + LIGHT_MARGIN,
        .slot_bytes = slot_bytes,
        .data_bytes = slot_bytes,
        .slot_count = (bytes - 2 * (size_t)LIGHT_MARGIN) / slot_bytes,
    };
    if (!previous_bytes)
        light_classes[size_class] = layout;
    struct span_record *span = span_add(&layout);
    if (!span)
        os(munmap, mapping, bytes);
    return span;
}

// What has never been handed out is either marked, for the checks to see, or inaccessible. This is
// where the one ends, once `end` is needed. A span that may have huge pages opens by whole ones.
static uintptr_t marked_end(const struct span_record *span, uintptr_t end)
{
    size_t step = span->mapping != light_classes[span->size_class].mapping ? GRANULE_BYTES
                  : shadow_is_kept ? SHADOW_GRANULE * root.page_bytes
                                   : root.page_bytes;
    while (step < smaller(end - span->mapping, GRANULE_BYTES))
        step *= 2;
    return round_up(end, step);
}

// Where the inaccessible part of each class's newest span starts. LOCK_POOLS covers it.
static uintptr_t open_ends[CLASS_COUNT];

static bool open_unused(const struct span_record *span, uintptr_t end, bool fills)
{
    uintptr_t start = span->slots_carved ? open_ends[span->size_class] : span->mapping;
    if (end <= start)
        return true;
    bool opens_ahead = shadow_is_kept || !limits_count_writable;
    end = opens_ahead ? marked_end(span, end) : round_up(end, root.page_bytes);
    if (os(mprotect, start, end - start, PROT_READ | PROT_WRITE) < 0)
        return false;
    open_ends[span->size_class] = end;
    if (shadow_is_kept)
        shadow_fill(start, end - start, POISON_HEAP);
    if (fills)
        fill(start, end - start, REDZONE_BYTE);
    return true;
}

size_t light_prepare_unused(struct span_record *span, size_t count)
{
    // A short program should not pay for many more pages than it uses.
    size_t used = span->slots_carved * span->slot_bytes;
    count = smaller(count, larger(larger(used, 2 * KB) / span->slot_bytes, 1));
    uintptr_t start = used ? span->first_slot + used : span->mapping;
    uintptr_t end = span->first_slot + used + count * span->slot_bytes + LIGHT_MARGIN;
    // calloc trusts larger unused slots to hold zeros.
    bool has_pattern = options.inserts_checks && span->slot_bytes <= root.page_bytes;
    // Poison marks the space ahead without touching it.
    bool fills_ahead = has_pattern && span->opens_as_carved && !shadow_is_kept;
    if ((span->opens_as_carved && !open_unused(span, end, fills_ahead)) ||
        !locking_admit(start, end - start))
        return 0;
    if (has_pattern && !fills_ahead)
        fill(start, end - start, REDZONE_BYTE);
    return count;
}

void light_recycle(struct thread *thread, const struct batch *batch)
{
    // These slots left the cache long ago: ask for all of them before waiting for any.
    for (size_t i = 0; i < batch->count; i++) {
        __builtin_prefetch((void *)address_of(batch->slots[i]), 1);
        __builtin_prefetch((void *)(address_of(batch->slots[i]) + 64), 1);
        __builtin_prefetch(batch->slots[i].block, 1);
    }
    for (size_t i = 0; i < batch->count; i++) {
        struct slot slot = light_unpack(batch->slots[i], class_of(batch->slots[i]));
        if (unlikely(!is_filled(slot.address, freed_pattern_bytes(slot), freed_pattern.byte)))
            patterns_report_damage(slot_of(slot.address), "quarantine");
        pool_put(&heap_of(thread)->cache, POOL_LIGHT, batch->slots[i]);
    }
}
