// The words through which a module calls the functions of others.
#pragma once

#include "base/symbols.h"

// NULL if the module does not call `name`.
void **imports_slot(const struct link_map *module, const char *name);
// Leaves the slot's page as protected as it was.
void imports_redirect(void **slot, void *function);
