// The functions that instrumented and annotated code calls.
//
// The runtime exports them under a prefix, because programs take the real names as a sign that they
// were built with a sanitizer. programs/sanitizer_names.c gives them those names, for the modules
// that link with it.
#pragma once

#include "base/common.h"

#define ENTRY(type, name, ...)              \
    EXPORT type redzone##name(__VA_ARGS__); \
    type redzone##name(__VA_ARGS__)

#define ENTRY_ALIAS(other_name, name)                           \
    extern EXPORT __typeof__(redzone##name) redzone##other_name \
        __attribute__((alias("redzone" #name)))
