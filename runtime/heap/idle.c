#include "heap/idle.h"

#include "base/os.h"

#include <sys/mman.h>

INLINE size_t words_for(size_t bits)
{
    return bits / 64 + 1;
}

size_t idle_bits_bytes(size_t slot_count)
{
    return (words_for(slot_count) + words_for(words_for(slot_count))) * sizeof(uint64_t);
}

// One for each slot, and for the spare.
INLINE uint64_t *bits_of(const struct span_record *span)
{
    return (uint64_t *)span->idle_bits;
}

// One for each word of those that is not 0, so that a few slots in a large span are found at once.
INLINE uint64_t *summary_of(const struct span_record *span)
{
    return bits_of(span) + words_for(span->slot_count);
}

INLINE void set_bit(uint64_t *words, size_t number)
{
    words[number / 64] |= (uint64_t)1 << number % 64;
}

INLINE bool has_bit(const uint64_t *words, size_t number)
{
    return words[number / 64] >> number % 64 & 1;
}

void idle_add(struct idle_slots *idle, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        struct slot slot = slot_at(address_of(batch->slots[i]));
        if (!slot.span || slot.block != batch->slots[i].block)  // Its span has been unmapped.
            continue;
        struct span_record *span = slot.span;
        idle->count++;
        size_t number = batch->slots[i].block - (struct block_record *)span->blocks;
        ASSERT(!has_bit(bits_of(span), number));
        set_bit(bits_of(span), number);
        set_bit(summary_of(span), number / 64);
        if (!span->idle_count++) {
            span->next_with_idle = (uintptr_t)idle->spans;
            idle->spans = span;
        }
    }
}

// The lowest slot goes last, as a batch is used from its end.
static void take_lowest(struct span_record *span, struct packed_slot *slots, size_t count)
{
    uint64_t *summary = summary_of(span);
    span->idle_count -= count;
    for (size_t group = 0; count; group += !summary[group]) {
        if (!summary[group])
            continue;
        size_t word = group * 64 + __builtin_ctzl(summary[group]);
        uint64_t bits = bits_of(span)[word];
        for (; bits && count; bits &= bits - 1)
            slots[--count] = pack(slot_number(span, word * 64 + __builtin_ctzl(bits)));
        bits_of(span)[word] = bits;
        if (!bits)
            summary[group] &= summary[group] - 1;
    }
}

void idle_take(struct idle_slots *idle, struct batch *batch)
{
    size_t left = batch->count = smaller(batch->capacity, idle->count);
    idle->count -= left;
    while (left) {
        struct span_record *span = idle->spans;
        size_t count = smaller(left, span->idle_count);
        left -= count;
        take_lowest(span, batch->slots + left, count);
        if (!span->idle_count)
            idle->spans = (void *)span->next_with_idle;
    }
}

void idle_forget(struct idle_slots *idle, struct span_record *span)
{
    struct span_record **link = &idle->spans;
    while (*link && *link != span)
        link = (struct span_record **)&(*link)->next_with_idle;
    if (*link)
        *link = (void *)span->next_with_idle;
    idle->count -= span->idle_count;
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
    for (struct span_record *span = idle->spans; span; span = (void *)span->next_with_idle) {
        for (size_t number = 0, first = 0; number <= span->slots_carved; number++) {
            if (!has_bit(bits_of(span), number)) {
                drop_pages(span, first, number);
                first = number + 1;
            }
        }
    }
}

void idle_assert_sound(const struct idle_slots *idle)
{
    size_t total = 0;
    for (struct span_record *span = idle->spans; span; span = (void *)span->next_with_idle) {
        size_t before = total;
        for (size_t number = 0; number < span->slots_carved; number++) {
            bool is_idle = has_bit(bits_of(span), number);
            ASSERT(!is_idle || has_bit(summary_of(span), number / 64));
            ASSERT(!is_idle || slot_number(span, number).block->state != BLOCK_STATE_LIVE);
            total += is_idle;
        }
        ASSERT(span->idle_count && span->idle_count == total - before);
    }
    ASSERT(total == idle->count);
}
