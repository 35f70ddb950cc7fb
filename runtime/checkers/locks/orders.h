// The orders in which locks were taken, and the cycles among them that could become deadlocks.
#pragma once

#include "checkers/locks/holders.h"

// The thread has just got `taken` by a call that could have waited, and has other locks.
void orders_note(const char *call, struct holder *holder, struct lock_identity taken);
