// Recognises an object in a block that is being freed, so that a report can name its type.
#pragma once

#include "python/archive.h"
#include "python/interpreter.h"

// 0 unless the block holds an object whose last reference has gone.
uintptr_t dying_object_in(uintptr_t start, size_t size);

// With some of the name itself, as classes come and go at the same addresses.
INLINE uint64_t type_key(uintptr_t type)
{
    uintptr_t name = field_of(type, TYPE_NAME);
    return hash_combine(type << 16 ^ name, safe_load(round_down(name, 8)));
}

// The caller holds LOCK_STACKS.
copy_id type_name_copy(uintptr_t type);
