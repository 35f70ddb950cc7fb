// The words through which a module calls the functions of others.
#pragma once

#include "base/symbols.h"

struct import {
    void **slot;
    const char *name;
};

// A module may have several for one name. The slot is NULL if no more than `skipped` match.
struct import imports_find(const struct link_map *module, const char *globs, size_t skipped);
// Leaves the slot's page as protected as it was.
void imports_redirect(void **slot, void *function);
