// The few ASAN_OPTIONS that act in this process alone. Python reads the others.
#pragma once

#include "base/common.h"

extern struct asan_switches {
    bool use_after_return, containers, mismatches;
    bool early_use, lucky_order;  // of globals, by the initialisers of other files
} asan_detects;

// What the program's __asan_default_options returns, or "".
const char *asan_default_options(void);
void asan_read_switches(char *const *environment);
// Later texts win, and any may be NULL.
bool asan_switch_is_on(const char *key_and_equals, const char *const *texts, size_t count);
// The same for a switch that is off by default.
bool asan_switch_is_asked_for(const char *key_and_equals, const char *const *texts, size_t count);
// Whether the program may not start until Python has read them.
bool asan_options_need_reporter(char *const *environment);
