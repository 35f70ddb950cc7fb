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

INLINE void fill(uintptr_t start, size_t bytes, uint8_t byte)
{
    uint64_t word = repeated(byte);
    loose_pair pair = {word, word};
    if (bytes > 64) {
        REAL(memset)((void *)start, byte, bytes);
    } else if (bytes >= 16) {
        size_t last = bytes - 16;
        *(loose_pair *)start = pair;
        *(loose_pair *)(start + smaller(16, last)) = pair;
        *(loose_pair *)(start + smaller(32, last)) = pair;
        *(loose_pair *)(start + last) = pair;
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
    uint64_t word = repeated(byte), changed = 0;
    loose_pair pair = {word, word};
    if (bytes > 64) {
        return *(loose_word *)start == word &&
               REAL(memcmp)((void *)start, (void *)(start + 8), bytes - 8) == 0;
    }
    if (bytes >= 16) {
        size_t last = bytes - 16;
        loose_pair both = (*(loose_pair *)start ^ pair) | (*(loose_pair *)(start + last) ^ pair) |
                          (*(loose_pair *)(start + smaller(16, last)) ^ pair) |
                          (*(loose_pair *)(start + smaller(32, last)) ^ pair);
        changed = both[0] | both[1];
    } else if (bytes >= 8) {
        changed = (*(loose_word *)start ^ word) | (*(loose_word *)(start + bytes - 8) ^ word);
    } else {
        for (size_t i = 0; i < bytes; i++)
            changed |= ((uint8_t *)start)[i] ^ byte;
    }
    return !changed;
}

// A block and the slack on each side that holds REDZONE_BYTE.
struct zones {
    uintptr_t start, end;
    size_t front, rear;
};

INLINE struct zones zones_of(struct slot slot)
{
    // Wide enough for an element before or after a small array, without filling a whole page.
    size_t size = block_size(slot), reach = smaller(larger(size, 64), 512);
    uintptr_t start = block_start(slot), end = start + size;
    return (struct zones){start, end, smaller(reach, start - slot.address),
                          smaller(reach, slot_data_end(slot) - end)};
}

INLINE void redzones_write(struct zones zones)
{
    fill(zones.start - zones.front, zones.front, REDZONE_BYTE);
    fill(zones.end, zones.rear, REDZONE_BYTE);
}

INLINE bool redzones_are_whole(struct zones zones)
{
    return is_filled(zones.start - zones.front, zones.front, REDZONE_BYTE) &
           is_filled(zones.end, zones.rear, REDZONE_BYTE);
}

INLINE size_t scribbled_bytes(struct zones zones)
{
    return smaller(zones.end - zones.start, SCRIBBLE_LIMIT);
}

// Reports the changed byte nearest to the block, if there is one. `freed`: inside it too.
COLD void patterns_report_damage(struct slot slot, bool freed, const char *call);

// Checks every block, while other threads may be using the heap.
void patterns_check_heap(void);
