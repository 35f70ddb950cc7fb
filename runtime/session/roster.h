// The session lists each process until its heap has been verified for the last time. Who remains
// at the end is still running, or was killed outright. Safe in a signal handler.
#pragma once

#include "base/common.h"

// At start-up, in a fork child, and after a way out has failed.
void roster_join(void);
// Stops or resumes counting this process, around an exec that will count it again.
// Unless it stops, the process joins.
void roster_count_process(int change);
// Does nothing in a vfork child.
void roster_leave(void);
// The heap has been verified because the reporter asked.
void roster_note_answer(void);
bool roster_has_others(void);
