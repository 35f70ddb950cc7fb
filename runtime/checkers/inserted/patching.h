// Maps a copy near its module, and switches the module's text between patched and original.
#pragma once

#include "lookup/code.h"

// Whether this process may change code at all.
bool patching_is_allowed(void);

bool patching_map(struct code *code, long fd, uintptr_t bias);
void patching_unmap(struct code *code);

extern unsigned patching_count;

// No other thread may be running the module during these.
bool patching_apply(struct code *code);
void patching_undo(struct code *code);

// Of the check or watch at that place.
INLINE uintptr_t stub_of_check(struct place place)
{
    bool keeps_flags = place.stretch == STRETCH_KEEPING_CHECK;
    uintptr_t jump_end = keeps_flags ? place.start + KEEPING_HIT_AT + 1 + JUMP_BYTES : place.end;
    return round_down(jump_target(jump_end), STUB_BYTES);
}

// Makes every check go to the slow path, or only those that find the pattern.
void patching_set_exact(const struct code *code, bool is_exact);
// Makes the watches look for this run's fill.
void patching_set_fill(const struct code *code);
// Like patching_set_exact, for the watch that has the byte at `copy`.
void patching_set_noting(uintptr_t copy, bool is_noting);
