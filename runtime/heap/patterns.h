// The bytes written around a block, into a new one and over a freed one.
#pragma once

#include "base/fill.h"
#include "lookup/slots.h"

// Light and huge blocks are scribbled only this far, so that their untouched pages stay free.
#define SCRIBBLE_LIMIT (16 * KB)

extern __attribute__((visibility("hidden"))) struct freed_pattern {
    uint8_t byte;
    size_t limit;  // on how much of a slot holds it
} freed_pattern;

extern __attribute__((visibility("hidden"))) struct new_pattern {
    uint8_t byte;
    size_t limit;  // on how much of a block holds it
} new_pattern;

void patterns_start(void);
// Where poison does the checking, they need only cover the start of a block.
void patterns_shorten(void);

// A block and the slack on each side that holds REDZONE_BYTE.
struct zones {
    uintptr_t start, end;
    size_t front, rear;
};

INLINE struct zones zones_around(struct slot slot, uintptr_t start, size_t size)
{
    // Wide enough for an element before or after a small array, without filling a whole page.
    size_t reach = smaller(larger(size, 64), 512);
    return (struct zones){start, start + size, smaller(reach, start - slot.address),
                          smaller(reach, slot_data_end(slot) - start - size)};
}

INLINE struct zones zones_of(struct slot slot)
{
    return zones_around(slot, block_start(slot), block_size(slot));
}

// Those of most small light blocks, which four words cover.
INLINE bool zones_are_narrow(struct zones zones)
{
    return zones.front == 8 && zones.rear - 8 <= 16;
}

#define FOR_EACH_NARROW_WORD(zones, action)                            \
    do {                                                               \
        action(*(loose_word *)((zones).start - 8));                    \
        action(*(loose_word *)(zones).end);                            \
        action(*(loose_word *)((zones).end + ((zones).rear - 8) / 2)); \
        action(*(loose_word *)((zones).end + (zones).rear - 8));       \
    } while (0)

INLINE void redzones_write(struct zones zones)
{
#define STORE_REDZONE(place) place = repeated(REDZONE_BYTE)
    if (zones_are_narrow(zones)) {
        FOR_EACH_NARROW_WORD(zones, STORE_REDZONE);
        return;
    }
    fill(zones.start - zones.front, zones.front, REDZONE_BYTE);
    fill(zones.end, zones.rear, REDZONE_BYTE);
}

INLINE bool redzones_are_whole(struct zones zones)
{
#define COMPARE_REDZONE(place) changed |= (place) ^ repeated(REDZONE_BYTE)
    if (zones_are_narrow(zones)) {
        uint64_t changed = 0;
        FOR_EACH_NARROW_WORD(zones, COMPARE_REDZONE);
        return !changed;
    }
    return is_filled(zones.start - zones.front, zones.front, REDZONE_BYTE) &&
           is_filled(zones.end, zones.rear, REDZONE_BYTE);
}

// How much of a freed light block's slot holds the pattern, redzones included.
INLINE size_t freed_pattern_bytes(struct slot slot)
{
    return smaller(slot.span->slot_bytes, freed_pattern.limit);
}

// Reports the changed byte nearest to the block, if there is one.
NOINLINE void patterns_report_damage(struct slot slot, const char *call);

// Checks every block, while other threads may be using the heap.
void patterns_check_heap(const char *call);
void patterns_check_at_exit(void);
void patterns_check_before_leaving(const char *call);
