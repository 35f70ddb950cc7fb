// finding: heap-buffer-overflow, size 21, offset 21
// with guards: late
// without guards: late
#include "testing.h"

int main(void)
{
    volatile char *name = malloc(21);  // <- allocated
    name[WRONG_OR_RIGHT(21, 20)] = 0;  // <- error
    free((void *)name);
    return done();
}
