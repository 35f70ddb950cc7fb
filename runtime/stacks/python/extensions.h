// The modules that use the interpreter's interface, and which of them made an object.
#pragma once

#include "stacks/depot.h"

extern struct extensions {
    bool has_mine, has_others;  // as far as the runtime can tell
    // The interpreter has begun to take itself apart, and leaves objects lying about.
    bool are_finalized;
    size_t count;
    uint64_t addresses[MOST_EXTENSIONS];  // one in each
} extensions;

// Lists it if it is one, and returns whether it is one that may be the user's.
bool extensions_note(const struct module_record *module);

// Whether the interpreter's allocator of objects was called.
bool stack_allocates_object(stack_id stack);
// The return address in the native code for which an object was made; 0 if it was for Python code.
uintptr_t stack_maker(stack_id stack);
