#include "heap/births.h"

#include "base/glibc.h"

struct births births;

void births_add(uintptr_t start)
{
    size_t at = glibc_has_one_thread() ? births.count++ : add_atomically(&births.count, 1) - 1;
    if (at < MOST_BIRTHS)
        births.starts[at] = start;
}
