// The words through which a module calls the functions of others.
#pragma once

#include "base/symbols.h"

// A module may have several for one name. NULL if it has no more than `skipped`.
void **imports_slot(const struct link_map *module, const char *name, size_t skipped);
// Leaves the slot's page as protected as it was.
void imports_redirect(void **slot, void *function);
