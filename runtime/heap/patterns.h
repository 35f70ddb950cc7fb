// The bytes written around a block, into a new one and over a freed one.
#pragma once

#include "base/real.h"
#include "heap/span.h"

#include <string.h>

// Light and huge blocks are scribbled only this far, so that their untouched pages stay free.
#define SCRIBBLE_LIMIT (128 * KB)

typedef uint64_t __attribute__((aligned(1), may_alias)) loose_word;
typedef uint64_t __attribute__((vector_size(16), aligned(1), may_alias)) loose_pair;

INLINE uint64_t repeated(uint8_t byte)
{
    return byte * 0x0101010101010101;
}

// The four pairs that cover 16 to 64 bytes, overlapping so that no branch depends on the size.
#define FOR_EACH_PAIR(start, bytes, action)                    \
    do {                                                       \
        size_t last_ = (bytes)-16;                             \
        action(*(loose_pair *)(start));                        \
        action(*(loose_pair *)((start) + smaller(16, last_))); \
        action(*(loose_pair *)((start) + smaller(32, last_))); \
        action(*(loose_pair *)((start) + last_));              \
    } while (0)

INLINE void fill(uintptr_t start, size_t bytes, uint8_t byte)
{
#define STORE(place) place = pair
    uint64_t word = repeated(byte);
    loose_pair pair = {word, word};
    if (bytes - 16 <= 48) {
        FOR_EACH_PAIR(start, bytes, STORE);
    } else if (bytes > 128) {
        REAL(memset)((void *)start, byte, bytes);
    } else if (bytes > 64) {
        FOR_EACH_PAIR(start, 64, STORE);
        FOR_EACH_PAIR(start + bytes - 64, 64, STORE);
    } else if (bytes >= 8) {
        *(loose_word *)start = word;
        *(loose_word *)(start + bytes - 8) = word;
    } else {
        for (size_t i = 0; i < bytes; i++)
            ((volatile uint8_t *)start)[i] = byte;
    }
}

INLINE bool is_filled(uintptr_t start, size_t bytes, uint8_t byte)
{
#define COMPARE(place) changed |= (place) ^ pair
    uint64_t word = repeated(byte);
    loose_pair pair = {word, word}, changed = {0, 0};
    if (bytes - 16 <= 48) {
        FOR_EACH_PAIR(start, bytes, COMPARE);
    } else if (bytes > 128) {
        return *(loose_word *)start == word &&
               REAL(memcmp)((void *)start, (void *)(start + 8), bytes - 8) == 0;
    } else if (bytes > 64) {
        FOR_EACH_PAIR(start, 64, COMPARE);
        FOR_EACH_PAIR(start + bytes - 64, 64, COMPARE);
    } else if (bytes >= 8) {
        return *(loose_word *)start == word && *(loose_word *)(start + bytes - 8) == word;
    } else {
        for (size_t i = 0; i < bytes; i++)
            changed[0] |= ((uint8_t *)start)[i] ^ byte;
    }
    return !(changed[0] | changed[1]);
}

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

// How much of a freed light block's slot holds FREED_BYTE, redzones included.
INLINE size_t freed_pattern_bytes(struct slot slot)
{
    return smaller(slot.span->slot_bytes, SCRIBBLE_LIMIT);
}

// Reports the changed byte nearest to the block, if there is one.
NOINLINE void patterns_report_damage(struct slot slot, const char *call);

// Checks every block, while other threads may be using the heap.
void patterns_check_heap(void);
