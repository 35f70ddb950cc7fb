#include "heap/idle.h"

#include "base/os.h"

#include <sys/mman.h>

INLINE uint64_t *bits_of(const struct span_record *span)
{
    return (uint64_t *)span->idle_bits;
}

void idle_add(struct idle_slots *idle, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct span_record *span = slot_of(address_of(batch->slots[i])).span;
        size_t number = batch->slots[i].block - (struct block_record *)span->blocks;
        bits_of(span)[number / 64] |= (uint64_t)1 << number % 64;
    }
    idle->count += batch->count;
}

void idle_take(struct idle_slots *idle, struct batch *batch)
{
    size_t left = batch->count = smaller(batch->limit, idle->count);
    idle->count -= left;
    while (left) {
        struct span_record *span = idle->span;
        if (!span || idle->word * 64 >= span->slots_carved) {
            idle->span = span && span->older ? (void *)span->older : idle->newest_span;
            idle->word = 0;
            continue;
        }
        uint64_t bits = bits_of(span)[idle->word];
        for (; bits && left; bits &= bits - 1)
            batch->slots[--left] = pack(slot_number(span, idle->word * 64 + __builtin_ctzl(bits)));
        bits_of(span)[idle->word] = bits;
        idle->word += !bits;
    }
}

static void drop_pages(struct span_record *span, size_t first, size_t end)
{
    uintptr_t low = round_up(slot_number(span, first).address, root.page_bytes);
    uintptr_t high = round_down(slot_number(span, end).address, root.page_bytes);
    if (low + 4 * root.page_bytes > high)
        return;
    for (size_t number = first; number < end; number++)
        store_release(&slot_number(span, number).block->state, BLOCK_STATE_RECYCLED);
    os(madvise, low, high - low, MADV_DONTNEED);
}

void idle_drop_pages(const struct idle_slots *idle)
{
    for (struct span_record *span = idle->newest_span; span; span = (void *)span->older) {
        for (size_t number = 0, first = 0; number <= span->slots_carved; number++) {
            if (!(bits_of(span)[number / 64] >> number % 64 & 1)) {
                drop_pages(span, first, number);
                first = number + 1;
            }
        }
    }
}
