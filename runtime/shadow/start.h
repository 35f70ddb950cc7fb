#pragma once

#include "base/common.h"

#include <link.h>

bool module_has_built_in_checks(const struct link_map *module);
const char *module_path(const struct link_map *module);

// Before anything instrumented runs. Does nothing the second time.
void shadow_start(void);
