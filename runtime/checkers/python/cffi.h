// cffi keeps a list of free closures of its own, and would reuse a released callback's at once.
#pragma once

#include "stacks/modules.h"

// Does nothing unless `module` is cffi's.
void cffi_notice_module(const struct module_record *module, const struct segments *segments);
