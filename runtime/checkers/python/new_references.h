// Notes where the user's code is given a reference to an object that it did not make. Py_INCREF is
// inlined and cannot be seen, but these functions can.
#pragma once

#include <link.h>

// Before any of the module's code has run.
void new_references_watch(const struct link_map *module);
