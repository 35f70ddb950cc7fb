// The objects of a free-threaded interpreter, which must stay in its own allocator.
#pragma once

#include "checkers/python/allocator.h"
#include "stacks/depot.h"
#include "stacks/python/interpreter.h"

// `built_in` is the interpreter's allocator of objects. False if it cannot be used.
bool tombstones_start(struct allocator built_in);

void *tombstones_allocate(struct caller caller, size_t size, bool zeroed);
// `pointer` is live.
void *tombstones_resize(struct caller caller, void *pointer, size_t size);
// False if `pointer` did not come from here.
bool tombstones_release(struct caller caller, void *pointer);
