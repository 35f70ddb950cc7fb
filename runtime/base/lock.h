// The runtime's locks, in the order in which they may nest. None is on the path of an ordinary
// malloc or free. They are recursive, so that a thread that faults while it holds one can still
// report, and fork handlers that run after ours can still allocate.
#pragma once

#include "base/assertions.h"

enum lock_name {
    LOCK_GRAPHS,
    LOCK_REPORT,
    LOCK_SIGNALS,
    LOCK_THREADS,
    LOCK_STACKS,
    LOCK_QUARANTINE,
    LOCK_POOLS,
    LOCK_SPANS,
    LOCK_BACKEND,
    LOCK_METADATA,
    LOCK_COUNT
};

void lock_acquire(enum lock_name name);
bool lock_try(enum lock_name name);
void lock_release(enum lock_name name);
// By this thread.
bool lock_is_held(enum lock_name name);
bool locks_are_held(void);

// Around fork, so that the child inherits consistent state.
void locks_acquire_all(void);
void locks_release_all(void);
