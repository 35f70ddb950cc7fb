// memset, its inverse and strnlen, never through the interceptors.
#pragma once

#include "base/real.h"

#include <string.h>

typedef uint32_t __attribute__((aligned(1), may_alias)) loose_half;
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
    } else if (bytes >= 4) {
        *(loose_half *)start = (uint32_t)word;
        *(loose_half *)(start + bytes - 4) = (uint32_t)word;
    } else if (bytes) {
        ((uint8_t *)start)[0] = ((uint8_t *)start)[bytes / 2] = ((uint8_t *)start)[bytes - 1] =
            byte;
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

// In characters of `unit` bytes.
INLINE size_t length_within(const void *text, size_t limit, size_t unit)
{
    void *function = unit == 1 ? REAL_ADDRESS(strnlen) : REAL_ADDRESS(wcsnlen);
    return ((size_t(*)(const void *, size_t))function)(text, smaller(limit, SIZE_MAX / 16));
}

// Pages that the program never touched stay free in the copy too.
static inline void copy_sparsely(uintptr_t to, uintptr_t from, size_t bytes)
{
    for (size_t done = 0, part; done < bytes; done += part) {
        part = smaller(bytes - done, 4 * KB);
        if (!is_filled(from + done, part, 0) || !is_filled(to + done, part, 0))
            REAL(memcpy)((void *)(to + done), (void *)(from + done), part);
    }
}
