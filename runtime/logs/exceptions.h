// C++ exceptions, as the Itanium ABI lays them out in libstdc++ and libc++abi.
#pragma once

#include <link.h>

// Logs each exception that this module starts to unwind.
void exceptions_watch_module(const struct link_map *module);

// Tells the reporter of the thread's current exception, if it has one.
void exceptions_explain_abort(void);
