// A module from `redzone cc` needs libredzone_checks.so, and its run path names an installation
// that may be gone. The loader must then be led to ours, which cannot be preloaded: programs take
// its symbols as a sign of a sanitizer. A child that may need it gets a second LD_LIBRARY_PATH,
// ending in our folder, and hides that. The loader obeys the last. Any other process is spared the
// search, and loads the library privately before its first dlopen.
#pragma once

#include "base/text.h"

#define LIBRARY_PATH "LD_LIBRARY_PATH"

// Safe in a vfork child. `folders` is the program's own value, or NULL.
void own_libraries_add_entry(struct text *text, const char *folders);

// At start-up: whether that has made this entry.
bool own_libraries_recognise(const char *entry);
