// Frames for local variables, off the real stack, so that they stay poisoned after their return.
#pragma once

#include "checkers/shadow/stack.h"

// Frees this thread's frames whose calls were in `dead`.
void fake_stack_collect(struct stack_bounds dead);
// Some frames may never be freed by their functions.
void fake_stack_expect_garbage(void);
