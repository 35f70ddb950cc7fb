// Finds the cgroups around this process. Python asks too, through libredzone_probe.so.
#pragma once

#include "base/common.h"

// The tightest limit on the memory of this process's cgroup or one around it; SIZE_MAX if none.
// `found` gets a line for each limit, as far as it has room: the number, a space, and its file.
size_t cgroup_memory_limit(char *found, size_t room);
