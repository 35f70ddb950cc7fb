// Closing descriptors: twice, or from under a stream.
#pragma once

#include "checkers/descriptors/table.h"

struct closing {
    int fd;
    stack_id stack;
    bool is_tracked, was_open;
};

// Around the real call. `by_stream` is for fclose and its kin.
struct closing closes_begin(struct caller caller, int fd, bool by_stream);
void closes_end(struct closing closing, bool was_closed_already);

// Nothing is held against the later use of a number that was closed wholesale.
void closes_note_range(unsigned first, unsigned last);

// A suspect close is reported once it is plain that no loop over every number made it.
void closes_settle_thread(void);
// `is_listing` is for /proc/self/fd.
void closes_note_opening(int fd, bool is_listing);
void closes_settle_process(void);
void closes_settle_before_leaving(const char *call);
void closes_forget_suspects(void);
