// Poison between a container's size and its capacity.
#pragma once

#include "lookup/slots.h"

// True if `address` has such poison that cannot be trusted. It is then removed.
bool containers_excuse(uintptr_t address);
