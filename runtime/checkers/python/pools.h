// Takes the place of pymalloc, whose pools hide the bounds and lifetimes of small blocks.
#pragma once

void pools_prepare_bypass(void);

// The interpreter has called the allocator from a thread that runs no Python. As it starts, it may
// choose its allocators anew (-X dev, PYTHONMALLOC, a second Py_Initialize), and it always calls
// malloc between that and its first use of them.
void pools_bypass_if_starting(void);
