// What would happen to the runtime if this file were executed. Safe in a vfork child.
#pragma once

#include "base/common.h"

// Python asks the same question through libredzone_probe.so.
enum executable executable_inspect(const char *path);

// Looks in PATH as execvp does. Returns `name`, or `room` (PATH_MAX bytes).
const char *executable_find(const char *name, char *room);
