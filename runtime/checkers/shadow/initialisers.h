// While a file's globals are being initialised, those of other files may be poisoned.
#pragma once

#include "base/common.h"

// Of one object file or module, as they are registered and unregistered.
void initialisers_add(const struct global_record *records, size_t count);
void initialisers_remove(const struct global_record *records);
