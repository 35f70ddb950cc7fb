#pragma once

#include "base/common.h"

#include <link.h>

bool module_has_built_in_checks(const struct link_map *module);
const char *module_path(const struct link_map *module);

// Before anything instrumented runs. Does nothing the second time.
void shadow_start(void);

// What the program's __asan_default_options returns, or "".
const char *asan_default_options(void);
// Reads the few ASAN_OPTIONS that act in this process alone. Python reads the others.
void asan_read_switches(char *const *environment);

extern struct asan_switches {
    bool use_after_return, containers, mismatches;
} asan_detects;
