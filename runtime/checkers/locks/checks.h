// The mistakes that concern one lock: releasing it without having it, and ending it or its thread
// while it is held.
#pragma once

#include "checkers/locks/holders.h"

// `steps` has `count` entries, or MOST_LOCK_STEPS if that is less.
void locks_report(enum misuse misuse, const char *call, stack_id blamed,
                  const struct lock_step *steps, size_t count);

// For a lock that is not in this thread's list. `stack` is 0 if the caller is not the user's code.
// Returns false if the user's code is releasing a lock that nobody has.
bool locks_check_release(const char *call, void *lock, enum lock_kind kind, stack_id stack);

// glibc answered EDEADLK to a request for an rwlock, and few callers look.
void locks_report_refusal(const char *call, void *lock, enum lock_kind kind, stack_id stack);

void locks_check_destroy(const char *call, void *lock, enum lock_kind kind);
// For a block with BLOCK_IS_WATCHED, before it is retired.
void locks_check_free(const char *call, uintptr_t start, size_t bytes);
void locks_check_thread_exit(struct holder *holder);
// For a thread that is gone and whose end was excused, once one of its locks is missed.
void locks_report_left_behind(struct holder *holder);
