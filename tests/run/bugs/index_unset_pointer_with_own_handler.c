// finding: uninitialized-pointer
// without guards: exact
#include "testing.h"

#include <signal.h>
#include <unistd.h>

struct table {
    long *cells;
    unsigned count;
};

static void leave(int number)
{
    _exit(number - SIGSEGV);
}

// The unset count changes more than the lower half of the unset pointer.
int main(void)
{
    signal(SIGSEGV, leave);
    static long cells[1];
    volatile struct table *table = malloc(sizeof *table);
    if (is_fixed)
        *table = (struct table){cells, 0};
    volatile long *volatile last = table->cells + table->count;
    *last = 1;  // <- error
    free((void *)table);
    return done();
}
