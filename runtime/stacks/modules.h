// The modules that stacks pass through, kept after they are unloaded. LOCK_STACKS covers them.
#pragma once

#include "base/common.h"

// NULL for an address in no loaded module, such as generated code.
struct module_record *module_at(uintptr_t pc);

// The loader frees a module's link map once it has unmapped the module, whoever asked for that.
void module_unloaded(uintptr_t link_map);
