#include "heap/spans.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "heap/idle.h"
#include "stacks/depot.h"

static struct span_record *unused_spans;  // huge ones, by `next_unused`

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
    struct span_record *span = unused_spans;
    if (span && layout->kind == SPAN_KIND_HUGE) {
        unused_spans = (struct span_record *)span->next_unused;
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
    ASSERT(layout->mapping % GRANULE_BYTES == 0 && !span_at(layout->mapping));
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
    ASSERT(span->kind != SPAN_KIND_LIGHT && span_at(span->mapping) == span);
    lock_acquire(LOCK_SPANS);
    map_granules(span, NULL);
    span->slot_count = span->slots_carved = 0;
    *(struct block_record *)span->blocks = (struct block_record){0};
    span->mapping_bytes = 0;
    if (span->kind == SPAN_KIND_HUGE) {
        span->next_unused = (uintptr_t)unused_spans;
        unused_spans = span;
    }
    lock_release(LOCK_SPANS);
}

static void assert_blocks_fit(struct span_record *span)
{
    for (size_t number = 0; number < span->slots_carved; number++) {
        struct slot slot = slot_number(span, number);
        // A leak scan leaves an index where a live block would have its `freed_stack`.
        bool is_freed = load_acquire(&slot.block->state) >= BLOCK_STATE_FREED;
        struct block_record block = *slot.block;  // Its thread may be changing it.
        slot.block = &block;
        ASSERT(block.state <= BLOCK_STATE_RECYCLED);
        ASSERT(block_end(slot) <= slot_data_end(slot));
        ASSERT(block.allocated_stack < depot_next_id());
        ASSERT(!is_freed || block.freed_stack < depot_next_id());
    }
}

void spans_assert_sound(void)
{
    FOR_EACH_SPAN (span) {
        uintptr_t end = span->mapping + span->mapping_bytes;
        for (uintptr_t at = span->mapping; at < end; at += GRANULE_BYTES)
            ASSERT(span_at(at) == span);
        ASSERT(span->slots_carved <= span->slot_count);
        ASSERT(!span->slot_count || slot_number(span, span->slot_count).address <= end);
        ASSERT(slot_number(span, span->slot_count).block->state == BLOCK_STATE_UNUSED);
        assert_blocks_fit(span);
    }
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

void mappings_refuse_more(void)
{
    add_atomically(&mappings_claimed, 2 * mappings_allowed());
}

bool mappings_are_scarce(void)
{
    return mappings_claimed && mappings_claimed > mappings_allowed() / 8 * 7;
}
