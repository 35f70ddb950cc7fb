// Shadow memory: what built-in checks consult before each access. It comes up when the first module
// that has them is loaded, and from then on mirrors the heap.
#pragma once

#include "base/arch.h"
#include "base/fill.h"

// The allocator keeps it up to date from the first, and the interceptors trust it from the second.
extern bool shadow_is_kept, shadow_is_read;

INLINE int8_t *shadow_of(uintptr_t address)
{
    return (int8_t *)(address / SHADOW_GRANULE + ARCH_SHADOW_OFFSET);
}

// Whole granules.
INLINE void shadow_fill(uintptr_t start, size_t bytes, uint8_t value)
{
    fill((uintptr_t)shadow_of(start), bytes / SHADOW_GRANULE, value);
}

// From the start of a granule. What is left of the last one becomes unaddressable.
INLINE void shadow_allow(uintptr_t start, size_t bytes)
{
    shadow_fill(start, bytes, 0);
    if (bytes % SHADOW_GRANULE)
        *shadow_of(start + bytes) = (int8_t)(bytes % SHADOW_GRANULE);
}

// For a range of any size: gives the shadow's own pages back.
void shadow_clear(uintptr_t start, size_t bytes);

INLINE bool shadow_forbids(uintptr_t address)
{
    int8_t value = *shadow_of(address);
    return value && (int8_t)(address % SHADOW_GRANULE) >= value;
}

// 0 if every byte is addressable, or the range is not one that a program can have.
NOINLINE uintptr_t shadow_first_forbidden(uintptr_t start, size_t bytes);

// These are exact. The range must be one that the program is about to touch.
NOINLINE bool shadow_allows_large(uintptr_t start, size_t bytes);

INLINE bool is_small_range(size_t bytes)
{
    return bytes - 1 < 7 * SHADOW_GRANULE;
}

INLINE bool shadow_allows_small(uintptr_t start, size_t bytes)
{
    uintptr_t last = start + bytes - 1;
    unsigned whole_granules = last / SHADOW_GRANULE - start / SHADOW_GRANULE;
    return !(*(loose_word *)shadow_of(start) & ((1UL << 8 * whole_granules) - 1)) &&
           !shadow_forbids(last);
}

INLINE bool shadow_allows(uintptr_t start, size_t bytes)
{
    return likely(is_small_range(bytes)) ? shadow_allows_small(start, bytes)
                                         : !bytes || shadow_allows_large(start, bytes);
}
