// A compiler's own runtime in the process: UBSan's, which a plain libFuzzer build has too. Its
// reports become findings, and it leaves crashes and the end of the process to us.
#pragma once

#include "base/symbols.h"

// Before the module's constructors run, and once checks have been inserted.
void sanitizers_notice(const struct link_map *module);
