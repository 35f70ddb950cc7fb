// Keeps numpy from reusing the buffers of small arrays, which would hide their lifetimes.
#pragma once

#include "stacks/modules.h"

// Does nothing unless `module` is numpy's core.
void numpy_bypass_cache(const struct module_record *module, const struct segments *segments);
