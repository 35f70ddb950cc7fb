// Where the program can keep a pointer outside the heap: any private page that it has written,
// less the dead parts of stacks.
#pragma once

#include "pausing/world.h"

enum roots {
    ROOTS_ALL,
    ROOTS_GLOBALS,
    ROOTS_SHARED_TOO,  // all, and what is in use of writable mappings of files and shared memory
};

// Calls `scan` with readable ranges, until roots_close. False if /proc cannot be read.
bool roots_visit(const struct world *world, enum roots which,
                 void (*scan)(uintptr_t start, uintptr_t end));
void roots_close(void);

// The same for a huge block, of which most may never have been touched.
void roots_visit_written(uintptr_t start, uintptr_t end, void (*scan)(uintptr_t, uintptr_t));

// glibc keeps a finished thread's stack, stale words and all, for the next thread.
void roots_note_thread_exit(void);

// Memory that the program names itself. Under LOCK_THREADS.
void roots_add_region(uintptr_t start, size_t bytes);
void roots_remove_region(uintptr_t start, size_t bytes);
