// For our own bugs. Only the checking build tests them, but every build compiles them.
#pragma once

#include "base/common.h"

#ifdef CHECKING_BUILD
#define IS_CHECKING_BUILD true
#else
#define IS_CHECKING_BUILD false
#endif

#define ASSERT(condition) \
    (IS_CHECKING_BUILD && !(condition) ? assertion_failed(__FILE__, __LINE__, #condition) : (void)0)

_Noreturn void assertion_failed(const char *file, int line, const char *condition);
