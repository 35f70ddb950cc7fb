// Python objects in a scan. Every reference is a pointer somewhere, so an object that counts more
// references than there are pointers to it has a surplus, which nothing will ever release.
#pragma once

#include "checkers/leaks/blocks.h"
#include "stacks/python/extensions.h"
#include "stacks/python/objects.h"

// Whether scans tell objects from other blocks.
bool references_are_checked(void);

// 0 unless the block holds an object.
uintptr_t object_of(struct slot slot);
// 0 for an object that is meant to stay. One that nothing points at has a surplus of at least 1.
size_t surplus_of(uintptr_t object, size_t pointers);

NOINLINE bool is_link_of_collector(uintptr_t address, struct slot target);
NOINLINE bool is_in_weak_reference(uintptr_t at);

// Whether the pointer at `at` is one of the interpreter's that are known to own nothing.
INLINE bool is_borrowed(uintptr_t at, struct slot target)
{
    uintptr_t address = safe_load(at) & ADDRESS_MASK;
    if (address - block_start(target) > 2 * PREFIX_BYTES)
        return false;
    return (safe_load(address & ~COLLECTOR_FLAGS) >= MB && is_link_of_collector(address, target)) ||
           (at % PREFIX_BYTES == 0 && is_in_weak_reference(at));
}

// The interpreter keeps the smallest tables of dictionaries for reuse, with their last entries.
// Their first word, a count while they live, is then 0 or leads to the next.
INLINE uintptr_t end_of_references(uintptr_t start, uintptr_t end)
{
    bool is_spare_table = end - start == SMALLEST_KEYS_BYTES &&
                          (safe_load(start + sizeof start) & 0xffffff) == SMALLEST_KEYS_SHAPE &&
                          safe_load(start) - 1 >= MB;
    return is_spare_table ? start + sizeof start : end;
}

// The user's code has been given a new reference to `object`.
void references_note_taken(uintptr_t object, stack_id stack);
// Where that last happened; 0 if it is not known to have.
stack_id references_taken_at(struct slot slot, uintptr_t object);

// Whether a surplus would be the doing of code that may be the user's, by its own record.
bool surplus_may_be_mine(struct slot slot, uintptr_t object);

// Whether any surplus may be: only native code can leave one.
INLINE bool every_surplus_may_be_mine(void)
{
    return extensions.has_mine && !extensions.has_others;
}
