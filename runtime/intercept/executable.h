// What would happen to the runtime if this file were executed. Safe in a vfork child.
#pragma once

#include "base/common.h"

// Python asks the same question through libredzone_probe.so.
// Sets the flag if it has built-in checks, or a run path for libraries that may have them.
enum executable executable_examine(const char *path, bool *may_need_checks);

// Looks in PATH as execvp does. Returns `name`, or `room` (PATH_MAX bytes).
const char *executable_find(const char *name, char *room);
