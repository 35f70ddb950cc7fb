// Recognises objects in blocks, and reads their counts of references.
#pragma once

#include "stacks/python/interpreter.h"

// The collector's links, and a managed dictionary's pointers, each take this before an object.
enum { PREFIX_BYTES = 16 };

// 0 unless the block holds an object whose last reference has gone.
uintptr_t dying_object_in(uintptr_t start, size_t size);
// 0 unless the block looks like an object. Plain data can, so it matters who allocated it.
uintptr_t object_in(uintptr_t start, size_t size);

INLINE size_t references_of(uintptr_t object)
{
    if (likely(!python.record.is_free_threaded))
        return (uint32_t)safe_load(object);
    return (uint32_t)safe_load(object + OBJECT_LOCAL_REFERENCES) +
           ((intptr_t)safe_load(object + OBJECT_SHARED_REFERENCES) >> SHARED_REFERENCES_SHIFT);
}

INLINE uintptr_t flags_of_type_of(uintptr_t object)
{
    return field_of(field_of(object, OBJECT_TYPE), TYPE_FLAGS);
}

// Types, modules, interned strings and immortal objects are meant to stay. So are those whose
// references a free-threaded build does not all count.
bool object_is_lasting(uintptr_t object);
// The value of an `int` that is as long as an address. 0 if the block holds anything else.
uintptr_t address_in_integer(uintptr_t start, size_t size);
// Takes any word.
bool is_weak_reference_type(uintptr_t word);
