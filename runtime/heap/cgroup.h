// For a process that has no reporter to watch its memory.
#pragma once

#include "base/common.h"

// The tightest limit on the memory of this process's cgroup or one around it; SIZE_MAX if none.
size_t cgroup_memory_limit(void);
