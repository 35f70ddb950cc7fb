// finding: heap-buffer-underflow, size 40, offset -1
// with guards: late
// without guards: late
#include "testing.h"

int main(void)
{
    volatile char *line = malloc(40);  // <- allocated
    line[WRONG_OR_RIGHT(-1, 0)] = 0;   // <- error
    free((void *)line);
    return done();
}
