#include "heap/light.h"

#include "base/os.h"

#include <sys/mman.h>

struct span_record light_classes[CLASS_COUNT];

struct span_record *light_new_span(unsigned size_class, size_t previous_bytes)
{
    size_t slot_bytes = class_units(size_class) * LIGHT_UNIT;
    size_t bytes = smaller(larger(2 * previous_bytes, GRANULE_BYTES), 16 * MB);
    uintptr_t mapping = os_map_aligned(bytes, GRANULE_BYTES, 0, PROT_READ | PROT_WRITE, 0);
    if (!mapping)
        return NULL;
    bool is_dense = previous_bytes && light_fills_pages(slot_bytes);
    os(madvise, mapping, bytes, is_dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    // A margin at each end keeps a short overrun of the first or last block inside the span.
    size_t margin = 1024 + LIGHT_SKEW;
    struct span_record layout = {
        .kind = SPAN_KIND_LIGHT,
        .size_class = size_class,
        .mapping = mapping,
        .mapping_bytes = bytes,
        .first_slot = mapping + margin,
        .slot_bytes = slot_bytes,
        .data_bytes = slot_bytes,
        .slot_count = (bytes - 2 * margin) / slot_bytes,
    };
    if (!previous_bytes)
        light_classes[size_class] = layout;
    struct span_record *span = span_add(&layout);
    if (!span)
        os(munmap, mapping, bytes);
    else if (shadow_is_kept)
        shadow_fill(mapping, margin, POISON_HEAP);
    return span;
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
        if (unlikely(!is_filled(slot.address, freed_pattern_bytes(slot), FREED_BYTE)))
            patterns_report_damage(slot_of(slot.address), "quarantine");
        pool_put(&thread->cache, POOL_LIGHT, batch->slots[i]);
    }
}
