// C++ exceptions, as the Itanium ABI lays them out in libstdc++ and libc++abi.
#pragma once

#include <link.h>
#include <stdint.h>

// Logs each exception that this module starts to unwind.
void exceptions_watch_module(const struct link_map *module);

struct thrown {
    uintptr_t object, type, what;  // 0 if unknown
};

// The exception that this thread is handling, or terminating for.
struct thrown exceptions_current(void);
