// finding: heap-buffer-overflow, size 512, offset 512
// without guards: late
#include "testing.h"

int main(void)
{
    volatile char *line = aligned_alloc(256, 512);  // <- allocated
    line[WRONG_OR_RIGHT(512, 511)] = 1;             // <- error
    free((void *)line);
    return done();
}
