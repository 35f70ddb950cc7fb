// Functions of the program's that hear of every allocation and release, as libFuzzer's do.
#pragma once

#include "base/common.h"

extern __attribute__((visibility("hidden"))) bool heap_is_observed;

// Either may be NULL. Returns how many pairs there are now, or 0 if there is no room.
int observers_add(void (*allocated)(uintptr_t start, size_t size), void (*released)(uintptr_t));

// The block is live during both.
__attribute__((cold)) NOINLINE void observers_tell_allocated(uintptr_t start, size_t size);
__attribute__((cold)) NOINLINE void observers_tell_released(uintptr_t start);
