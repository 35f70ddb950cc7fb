// Sends the callers of a function elsewhere, where they do not call it through a table. No thread
// may be running it meanwhile.
#pragma once

#include "base/common.h"

// False if the function is too short for a jump, or the system does not let code be changed.
bool detour_add(uintptr_t function, size_t function_bytes, void (*target)(void));
// Calls the function as it was. One thread at a time.
void detour_call_original(uintptr_t function);
// After a module's text has been written afresh.
void detours_renew(void);
