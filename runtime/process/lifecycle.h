// Start-up, fork and exit.
#pragma once

#include "base/common.h"

// As the loader was given it.
extern const char *runtime_path;

// Other libraries' constructors can run before ours, so each interceptor that needs the runtime
// calls this. False if the program has an allocator of its own that must stay in charge.
bool runtime_start(void);

// False in a vfork child, which shares the runtime's memory but not its descriptors or handlers.
bool runtime_owns_process(void);
bool runtime_is_fork_child(void);
// For a child that was forked without running fork handlers.
void runtime_adopt_fork_child(void);
// The last chance to see damage, on the ways out that skip exit().
void runtime_check_before_leaving(const char *call);
// Stops or resumes counting this process, around an exec that will count it again.
// Unless it stops, the process is put on the roster.
void runtime_count_process(int change);
