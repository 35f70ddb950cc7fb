// An exception's message, found without the C++ library: the program may have either, or none.
#pragma once

#include "base/common.h"

// Calls what() if `type`, a type_info, derives from std::exception. Otherwise NULL.
const char *what_of(uintptr_t object, uintptr_t type);
