// Words that every part of the runtime uses.
#pragma once

#include "abi.h"

#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define add_atomically(place, amount) __atomic_add_fetch(place, amount, __ATOMIC_ACQ_REL)
#define replace_atomically(place, expected, value) \
    __atomic_compare_exchange_n(place, expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)
#define GB ((size_t)1 << 30)
#define ADDRESS_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)

// Where a reporter or a debugger starts reading this process. Exported as redzone_root.
extern struct root root;

INLINE size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

INLINE size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

// Saturates instead of wrapping.
INLINE size_t product(size_t a, size_t b)
{
    size_t result;
    return __builtin_mul_overflow(a, b, &result) ? SIZE_MAX : result;
}

INLINE uintptr_t round_down(uintptr_t value, size_t power_of_two)
{
    return value & -power_of_two;
}

INLINE uintptr_t round_up(uintptr_t value, size_t power_of_two)
{
    return round_down(value + power_of_two - 1, power_of_two);
}

// 0 for 0.
INLINE unsigned shift_of(size_t power_of_two)
{
    return power_of_two ? __builtin_ctzl(power_of_two) : 0;
}

INLINE uint64_t hash_combine(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 32);
}

INLINE bool in_runtime(uintptr_t address)
{
    return address - root.runtime_start < root.runtime_end - root.runtime_start;
}
