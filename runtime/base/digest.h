// Tells contents apart at the speed of memory. It is no defence against an attacker.
#pragma once

#include "base/common.h"

// Content may be given in pieces of this size, each seeded with the last one's result.
#define DIGEST_PIECE (64 * KB)

uint64_t digest(const void *data, size_t bytes, uint64_t seed);
