// A library whose allocation, free and bug each lie under several calls, one of them inlined.
#include <alloca.h>

#include "testing.h"

static inline __attribute__((always_inline)) char *inlined_step(int step, char *block)
{
    if (step == 0)
        return malloc(64);  // <- allocated
    if (step == 1)
        free(block);  // <- freed
    else
        *(volatile char *)block = 1;  // <- error
    return NULL;
}

NOINLINE char *large_frame(int step, char *block)
{
    char buffer[5000], *used = buffer;
    KEEP(used);
    return inlined_step(step, block);
}

NOINLINE char *varying_frame(int step, char *block)
{
    char *used = alloca(100 + 50 * step);
    KEEP(used);
    return large_frame(step, block);
}

NOINLINE char *realigned_frame(int step, char *block)
{
    _Alignas(128) char buffer[128];
    char *used = buffer;
    KEEP(used);
    return varying_frame(step, block);
}

static char *current;

int compare(const void *step, const void *unused)
{
    char *made = realigned_frame(*(const int *)step, current);
    current = made ? made : current;
    return 0;
}

void *run(void *unused)
{
    for (int step = 0; step < 3; step++)
        qsort((int[]){step, step}, 2, sizeof(int), compare);
    return NULL;
}
