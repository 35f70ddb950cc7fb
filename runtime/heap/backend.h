// Three ways to make pages of the heap inaccessible, behind one interface. Ranges are whole pages.
#pragma once

#include "base/common.h"

struct guard_backend {
    bool (*start)(void);  // Optional. False if this kernel lacks or refuses it
    // What a new span is mapped as. After the optional `adopt`, none of it is accessible.
    int protection;
    bool (*adopt)(uintptr_t address, size_t bytes);
    bool (*open)(uintptr_t address, size_t bytes);
    // Drops the pages.
    void (*close)(uintptr_t address, size_t bytes);
    // Optional: closes `from` and opens `to` in one step, with the same pages.
    bool (*move)(uintptr_t from, uintptr_t to, size_t bytes);
    int mappings_per_block;
};

extern const struct guard_backend move_backend, markers_backend, mprotect_backend;

// NULL while guarding is off.
extern const struct guard_backend *backend;

void backend_choose(void);

// The move backend needs a descriptor, which the program must neither see nor lose.
extern int userfault_fd;
// Finds it another number, because the program wants this one.
void userfault_step_aside(void);
// After a fork, or a system call that may have closed it.
void userfault_recover(void);
// Gives zeroed pages to those in the range that have none. False if that failed.
bool userfault_refill(uintptr_t address, size_t bytes);
