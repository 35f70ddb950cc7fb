// finding: heap-buffer-overflow, size 32, offset 32
// without guards: late
#include "testing.h"

int main(void)
{
    char *wide = malloc(400);
    volatile char *narrow = realloc(wide, 32);  // <- allocated
    narrow[WRONG_OR_RIGHT(32, 31)] = 1;         // <- error
    free((void *)narrow);
    return done();
}
