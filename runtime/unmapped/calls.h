#pragma once

#include "stacks/depot.h"

// As munmap.
int calls_unmap(struct caller caller, void *address, size_t bytes);

// Before a call through syscall(), with its first two arguments.
void calls_vacate_for_system_call(long number, uintptr_t address, size_t bytes);
