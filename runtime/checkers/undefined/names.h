// Finds the functions of UBSan's runtime, be that a library or a part of the executable.
#pragma once

#include "base/symbols.h"

// Only that runtime defines it.
#define MONITOR_QUESTION "__ubsan_get_current_report_data"

// gcc's -static-libubsan exports nothing, nor does clang's runtime after --exclude-libs. False if
// the executable has a runtime that stays hidden.
bool ubsan_look_into_program(void);

const Elf64_Sym *ubsan_symbol(const struct link_map *module, const char *name);
void *ubsan_function(const struct link_map *module, const char *name);
// Whether the program has put a function of its own in the place of the runtime's.
bool ubsan_is_overridden(const struct link_map *module, const char *name);
