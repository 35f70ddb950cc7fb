#include "heap/births.h"

#include <sys/single_threaded.h>

struct births births;

void births_add(uintptr_t start)
{
    size_t at = __libc_single_threaded ? births.count++ : add_atomically(&births.count, 1) - 1;
    if (at < MOST_BIRTHS)
        births.starts[at] = start;
}
