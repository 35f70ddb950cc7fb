#pragma once

#include "lookup/shadow.h"

// An access by the program itself has no `call`.
NOINLINE void report_poison(const char *call, enum access access, uintptr_t start, size_t bytes);
