// The CPython in this process, if there is one. Nothing that we do with it needs the GIL, and
// every read of the interpreter's memory may fail: the program may have corrupted it.
#pragma once

#include "base/arch.h"
#include "base/symbols.h"

#include <link.h>

struct interpreter {
    const struct module_record *module;  // NULL in a program that is not Python
    struct python_record record;
    struct symbols exported;
    size_t build;        // which column of the tables in abi/python.py
    size_t extra_bytes;  // in the header of each object
    uintptr_t code_type, type_type, module_type;
    uintptr_t weak_types[3];  // references, then proxies
    uintptr_t (*thread_state)(void);
    int (*is_finalizing)(void);
};

extern struct interpreter python;

// One of the numbers that vary by build. It is a constant where `build` is.
#define LAYOUT_IN(build, ...)                              \
    ({                                                     \
        static const uint16_t by_build_[] = {__VA_ARGS__}; \
        (size_t) by_build_[build];                         \
    })
#define LAYOUT(field) LAYOUT_IN(python.build, field)

enum { FIRST_FREE_THREADED_BUILD = NEWEST_PYTHON - OLDEST_PYTHON + 1 };

// The address of a field whose offset varies only with the length of the header.
INLINE uintptr_t field_at(uintptr_t object, size_t offset)
{
    return object + python.extra_bytes + offset;
}

INLINE uintptr_t field_of(uintptr_t object, size_t offset)
{
    return safe_load(field_at(object, offset));
}

// NULL if the interpreter does not export it.
void *python_symbol(const char *name);

// False once it has been unloaded, and for a build whose objects have an unknown header.
INLINE bool python_is_usable(void)
{
    return field_of(python.code_type, OBJECT_TYPE) == python.type_type;
}

INLINE bool in_python(uintptr_t address)
{
    return address - python.module->start < python.module->end - python.module->start;
}
