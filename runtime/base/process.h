// Which process this is.
#pragma once

#include "base/os.h"

// As the loader was given it.
extern const char *runtime_path;

extern int process_id;
extern bool process_is_checked;  // Its heap is ours.
extern bool process_is_fork_child, process_has_forked;

// Fills the root and the above.
void process_describe(void);

// False in a vfork child, which shares the runtime's memory but not its descriptors or handlers.
INLINE bool process_is_own(void)
{
    return os_getpid() == process_id;
}

INLINE char **process_environment_on_stack(void)
{
    return (char **)root.arguments + ((long *)root.arguments)[-1] + 1;
}
