// Recognises an object in a block that is being freed, so that a report can name its type.
#pragma once

#include "heap/span.h"
#include "python/archive.h"
#include "python/interpreter.h"

// 0 unless the live block holds an object whose last reference has gone.
uintptr_t type_of_dying_object(struct slot slot);

// With some of the name itself, as classes come and go at the same addresses.
INLINE uint64_t type_key(uintptr_t type)
{
    uintptr_t name = safe_load(type + TYPE_NAME);
    return hash_combine(type << 16 ^ name, safe_load(round_down(name, 8)));
}

// The caller holds LOCK_STACKS.
copy_id type_name_copy(uintptr_t type);
