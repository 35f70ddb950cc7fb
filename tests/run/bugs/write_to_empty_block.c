// finding: heap-buffer-overflow, size 0, offset 0
// with guards: either
// without guards: late
#include "testing.h"

int main(void)
{
    volatile char *empty = malloc(WRONG_OR_RIGHT(0, 1));  // <- allocated
    empty[0] = 1;                                         // <- error
    free((void *)empty);
    return done();
}
