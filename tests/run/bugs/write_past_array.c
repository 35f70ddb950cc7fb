// finding: heap-buffer-overflow, size 96, offset 96
// without guards: late
#include "testing.h"

static NOINLINE void store(volatile long *table, int index)
{
    table[index] = 7;  // <- error
}

int main(void)
{
    long *table = malloc(12 * sizeof *table);  // <- allocated
    store(table, WRONG_OR_RIGHT(12, 11));      // <- error
    free(table);
    return done();
}
