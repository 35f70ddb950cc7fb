// finding: heap-buffer-overflow, size 7, offset 7
// options: --align 1
#include "testing.h"

int main(void)
{
    volatile char *flags = calloc(7, 1);      // <- allocated
    char flag = flags[WRONG_OR_RIGHT(7, 6)];  // <- error
    KEEP(flag);
    free((void *)flags);
    return done();
}
