// Waiting for a lock in a way that notices when the wait can never end.
#pragma once

#include "checkers/locks/holders.h"

// Returns what the blocking call would have. For LOCK_KIND_THREAD, `lock` is the thread to join,
// and `joined` gets its result.
int waits_await(const char *call, void *lock, enum lock_kind kind, void **joined);

// For a wait that happens inside libc. Between these, the thread cannot go on without the lock.
void waits_begin(struct holder *holder, void *lock, enum lock_kind kind);
void waits_end(void *holder);
