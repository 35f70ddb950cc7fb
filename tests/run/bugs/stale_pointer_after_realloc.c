// finding: heap-use-after-free, size 32, offset 4
// without guards: late
#include "testing.h"

int main(void)
{
    char *items = malloc(32);          // <- allocated
    char *grown = realloc(items, 40);  // <- freed
    volatile char *cursor = WRONG_OR_RIGHT(items, grown);
    cursor[4] = 1;  // <- error
    free(grown);
    return done();
}
