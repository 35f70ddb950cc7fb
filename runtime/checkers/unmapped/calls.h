#pragma once

#include "base/common.h"

// Before a call through syscall(), with its first two arguments.
void calls_vacate_for_system_call(long number, uintptr_t address, size_t bytes);
