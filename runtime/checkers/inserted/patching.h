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

// Makes every check go to the slow path, or only those that find the pattern.
void patching_set_exact(const struct code *code, bool is_exact);
