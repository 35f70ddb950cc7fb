// finding: heap-buffer-underflow, size 80, offset -8
// options: --guard-side before
#include "testing.h"

int main(void)
{
    volatile long *stack = calloc(10, sizeof *stack);  // <- allocated
    long top = stack[WRONG_OR_RIGHT(-1, 0)];           // <- error
    KEEP(top);
    free((void *)stack);
    return done();
}
