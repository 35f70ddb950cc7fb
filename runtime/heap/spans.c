#include "heap/spans.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "heap/idle.h"

static struct span_record *idle_spans;  // linked through `mapping`

static bool make_leaves(const struct span_record *span)
{
    uintptr_t last = span->mapping + span->mapping_bytes - 1;
    for (size_t i = span->mapping >> LEAF_SHIFT; i <= last >> LEAF_SHIFT; i++) {
        if (!span_map[i])
            store_release(&span_map[i], metadata_allocate(LEAF_ENTRIES * sizeof(void *)));
        if (!span_map[i])
            return false;
    }
    return true;
}

static void map_granules(const struct span_record *span, struct span_record *value)
{
    for (uintptr_t at = span->mapping; at < span->mapping + span->mapping_bytes;
         at += GRANULE_BYTES)
        store_release(&span_map[at >> LEAF_SHIFT][(at >> GRANULE_SHIFT) % LEAF_ENTRIES], value);
}

static struct span_record *new_record(const struct span_record *layout)
{
    struct span_record *span = idle_spans;
    if (span && layout->kind == SPAN_KIND_HUGE) {
        idle_spans = (struct span_record *)span->mapping;
        return span;
    }
    // Small spans' blocks would each touch a page of their own if the record were not beside them.
    size_t block_bytes = (layout->slot_count + 1) * sizeof(struct block_record);
    span = metadata_allocate(sizeof *span + block_bytes + idle_bits_bytes(layout->slot_count));
    if (span) {
        span->blocks = (uintptr_t)(span + 1);
        span->idle_bits = span->blocks + block_bytes;
        span->next = (uintptr_t)all_spans;
        store_release(&all_spans, span);
    }
    return span;
}

struct span_record *span_add(const struct span_record *layout)
{
    lock_acquire(LOCK_SPANS);
    struct span_record *span = make_leaves(layout) ? new_record(layout) : NULL;
    if (span) {
        struct span_record filled = *layout;
        filled.blocks = span->blocks;
        filled.idle_bits = span->idle_bits;
        filled.next = span->next;
        filled.slot_reciprocal = layout->slot_count == 1 ? 0 : UINT64_MAX / layout->slot_bytes + 1;
        filled.slots_carved = 0;
        *span = filled;
        store_release(&span->slots_carved, layout->slots_carved);
        map_granules(span, span);
    }
    lock_release(LOCK_SPANS);
    return span;
}

void span_remove(struct span_record *span)
{
    lock_acquire(LOCK_SPANS);
    map_granules(span, NULL);
    span->slot_count = span->slots_carved = 0;
    *(struct block_record *)span->blocks = (struct block_record){0};
    if (span->kind == SPAN_KIND_HUGE) {
        span->mapping = (uintptr_t)idle_spans;
        idle_spans = span;
    } else {
        span->mapping_bytes = 0;
    }
    lock_release(LOCK_SPANS);
}

static long mappings_claimed;

static long mappings_allowed(void)
{
    enum { KERNEL_DEFAULT = 65530 };
    static long allowed;
    if (!allowed) {
        char text[24];
        const char *digits = text;
        os_read_file("/proc/sys/vm/max_map_count", text, sizeof text);
        long limit = (long)text_take_number(&digits, 10);
        allowed = (limit ? limit : KERNEL_DEFAULT) / 4 * 3;
    }
    return allowed;
}

bool mappings_claim(int count)
{
    if (add_atomically(&mappings_claimed, count) <= mappings_allowed())
        return true;
    mappings_return(count);
    return false;
}

void mappings_return(int count)
{
    add_atomically(&mappings_claimed, -count);
}

bool mappings_are_scarce(void)
{
    return mappings_claimed && mappings_claimed > mappings_allowed() / 8 * 7;
}
