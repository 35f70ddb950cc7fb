// Where the loader looks for a symbol that the global scope lacks: in the module that dlopen was
// asked for, and then in what that needs, breadth first.
#pragma once

#include "base/symbols.h"

struct scope {
    const struct link_map *modules[256];  // Any more are left out.
    size_t count;
};

// That of the dlopen which loaded `module`. The caller holds the loader's lock.
void scope_find(struct scope *scope, const struct link_map *module);
bool scope_has(const struct scope *scope, const struct link_map *module);
