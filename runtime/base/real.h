// Defining a function that takes the place of libc's, and calling the one that it hides.
#pragma once

#include "base/common.h"

// The C name differs from the symbol, so that it cannot clash with libc's own declaration.
#define INTERCEPTOR(type, name, ...)                            \
    EXPORT type intercepted_##name(__VA_ARGS__) __asm__(#name); \
    type intercepted_##name(__VA_ARGS__)

#define INTERCEPTOR_ALIAS(other_name, name)                                              \
    extern EXPORT __typeof__(intercepted_##name) alias_##other_name __asm__(#other_name) \
        __attribute__((alias(#name)))

// Any file may declare it, and the linker keeps one. So no layer depends on another for it.
#define DECLARE_REAL(function) __attribute__((common)) void *real_##function

#define REAL_ADDRESS(function) \
    (likely(real_##function) ? real_##function : real_resolve(&real_##function, #function))
#define REAL(function) ((__typeof__(&(function)))REAL_ADDRESS(function))

NOINLINE void *real_resolve(void **address, const char *name);
bool in_libc(uintptr_t pc);

// Heap memory must not go through the checking ones.
DECLARE_REAL(memcpy);
DECLARE_REAL(memset);
DECLARE_REAL(memcmp);
DECLARE_REAL(strnlen);
DECLARE_REAL(wcsnlen);
