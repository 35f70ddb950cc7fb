// --stale-handles: a closed number is kept from reuse for a while, by a placeholder that refuses
// to be read or written.
#pragma once

#include "base/common.h"

// For a number that has just been closed.
void descriptor_park(int fd);
bool descriptor_is_parked(int fd);
// The program asks for this very number.
void descriptor_unpark(int fd);
