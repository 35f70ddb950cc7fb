// With the mprotect backend, guard pages use up mappings that the program may come to need.
#pragma once

#include "threads/thread.h"

// If the process has run out of mappings, gives up every guard for good. False if it has not.
bool unguard_if_out_of_mappings(struct thread *thread);
