// Spans come and go, each with slots of one size.
#pragma once

#include "lookup/slots.h"

// Where a new block goes. The slot's block is NULL if there is no memory.
struct placement {
    struct slot slot;
    uintptr_t start;
    bool has_fresh_pages;  // in a guarded slot: they hold zeros
};

INLINE struct placement placement_at(uintptr_t start)
{
    return (struct placement){slot_at(start), start, false};
}

// Size classes are exact up to 16 units, then four to each doubling.
INLINE unsigned class_for(size_t units)
{
    if (likely(units <= 16))
        return units;
    unsigned step_shift = 61 - __builtin_clzl(units - 1);
    return 4 * step_shift + 5 + ((units - 1) >> step_shift);
}

INLINE size_t class_units(unsigned size_class)
{
    return size_class <= 16 ? size_class
                            : (size_t)(5 + (size_class - 1) % 4) << (size_class - 9) / 4;
}

// Makes a mapping part of the heap. `layout` lacks only what can be worked out.
struct span_record *span_add(const struct span_record *layout);
// Not for light spans. The caller then unmaps it.
void span_remove(struct span_record *span);
void spans_assert_sound(void);

// Mappings are limited by vm.max_map_count, and a quarter of them is left to the program.
bool mappings_claim(int count);
void mappings_return(int count);
void mappings_refuse_more(void);
bool mappings_are_scarce(void);
