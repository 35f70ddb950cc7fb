// Recognises an object in a block that is being freed, so that a report can name its type.
#pragma once

#include "stacks/python/interpreter.h"

// 0 unless the block holds an object whose last reference has gone.
uintptr_t dying_object_in(uintptr_t start, size_t size);
