// Reports the misuse of a lock or a descriptor, if the user's code may be responsible for it.
#pragma once

#include "stacks/depot.h"

struct misuse_facts {
    enum misuse misuse;
    const char *call;
    uintptr_t subject;  // the lock or the descriptor
    stack_id blamed;
    unsigned thread;      // of the blamed stack
    const void *records;  // see enum misuse
    size_t record_count;
    uint32_t history;  // tells it from another misuse with the same blamed stack
};

void misuse_report(const struct misuse_facts *facts);

// For the summary, which says that somebody else's misuse was left out.
void misuse_leave_out(void);
