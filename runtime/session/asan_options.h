// The few ASAN_OPTIONS that act in this process alone, as abi/shadow.py lists them. Python reads
// the others, and explains any mistake.
#pragma once

#include "base/common.h"

extern struct asan_switches asan_switches;

// What the program's __asan_default_options returns, or "".
const char *asan_default_options(void);
void asan_read_switches(char *const *environment);
// Later texts win, and any may be NULL.
struct asan_switches asan_switches_in(const char *const *texts, size_t count);
// The same for one key, as of another sanitizer's options. `is_on` is its default.
bool asan_switch_in(const char *const *texts, size_t count, const char *key, bool is_on);
// Whether the program may not start until Python has read them.
bool asan_options_need_reporter(char *const *environment);
