// The program may protect or drop the pages of its own blocks and code.
#pragma once

#include "base/common.h"

// As mprotect and madvise, whichever way the program asks for them.
int pages_protect(void *address, size_t bytes, int protection);
int pages_advise(void *address, size_t bytes, int advice);
