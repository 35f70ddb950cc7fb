// What differs between the versions of glibc, from 2.28 on. One build runs on them all, so the
// choice is made as the process starts. newer_headers.h has what old headers lack, and
// abi/newer_functions.py the interceptors that an old glibc's programs must not see.
#pragma once

#include "base/common.h"

#include <link.h>
#include <semaphore.h>
#include <time.h>

// Globs. Before 2.34, threads, dlopen and timers are in libraries of their own.
#define GLIBC_LIBRARIES "libc.so.*\nlibpthread.so.*\nlibdl.so.*\nlibrt.so.*"

void glibc_start(void);

struct loaded_object {
    uintptr_t start, end, unwind_index;
    const struct link_map *link_map;
};

// The relocated module that holds an address. Takes no lock, so it is safe anywhere.
bool glibc_find_object(uintptr_t address, struct loaded_object *found);

// Always false before 2.32, which does not say.
extern const char *glibc_single_threaded;
INLINE bool glibc_has_one_thread(void)
{
    return *glibc_single_threaded;
}

enum thread_field { THREAD_TID, THREAD_CANCEL_STATE, THREAD_START_ROUTINE };

// The word at a field of the descriptor that a pthread_t points to; 0 if it cannot be read.
uintptr_t glibc_thread_field(uintptr_t thread, enum thread_field field);
// 0 before 2.34.
size_t glibc_thread_bytes(void);

// False if the time ran out, or a signal came.
bool glibc_wait_for_semaphore(sem_t *semaphore, long nanoseconds);
