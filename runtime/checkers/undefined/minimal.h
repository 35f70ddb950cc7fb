// clang's -fsanitize-minimal-runtime has no monitor. All that it calls is `write`, with a line that
// names the check, and `abort`. These take their places in the module that holds it.
#pragma once

#include "base/symbols.h"

bool minimal_ubsan_is_in(const struct link_map *module);
ssize_t minimal_ubsan_hear_write(int fd, const char *text, size_t bytes);
bool minimal_ubsan_returns_to(const void *return_address);
