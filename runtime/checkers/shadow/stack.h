// Instrumented functions poison the redzones of their own frames, and clear them as they return.
// This clears what is left when they do not return.
#pragma once

#include "threads/thread.h"

// The part of the stack in use that lies below `sp`, if it is certain that no call is alive there.
struct stack_bounds stack_dead_below(uintptr_t sp);

// Control is about to leave frames without returning through them.
void stack_abandon_frames(void);
// As a thread begins or ends: its stack may have had, or go on to have, another use.
void stack_clear_thread(void);
// Removes the poison at `address`, if a cancelled thread's abandoned frames may have left it.
bool stack_excuse(uintptr_t address);
