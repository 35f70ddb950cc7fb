// Gives the reporter something to print, and waits until it has.
#pragma once

#include "base/common.h"

// See LogSubject for what the three words mean.
void log_send(uintptr_t address, size_t size, struct log_facts facts);
