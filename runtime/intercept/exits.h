// The ways out of a process, each of which is a last chance to see damage.
#pragma once

// Before libc registers the loader's clean-up, so that our checks run after every destructor.
void exits_start(void);
