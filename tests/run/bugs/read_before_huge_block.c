// finding: heap-buffer-underflow, size 9000000, offset -1
// options: --guard-side before
#include "testing.h"

int main(void)
{
    volatile char *frame = calloc(9000000, 1);  // <- allocated
    char pixel = frame[WRONG_OR_RIGHT(-1, 0)];  // <- error
    KEEP(pixel);
    free((void *)frame);
    return done();
}
