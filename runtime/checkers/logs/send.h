// Gives the reporter something to print, and waits until it has.
#pragma once

#include "base/common.h"

// See LogSubject for what the three words mean.
void log_send(enum log_subject subject, uintptr_t address, uintptr_t other_address, size_t size);
