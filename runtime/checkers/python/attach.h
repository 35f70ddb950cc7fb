#pragma once

#include "stacks/modules.h"
#include "stacks/python/interpreter.h"

// An interpreter allocates long before it makes its first object, so the first stack that passes
// through it is early enough, however it was loaded.
void python_notice_module(const struct module_record *module, const struct segments *segments);
