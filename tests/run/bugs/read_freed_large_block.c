// finding: heap-use-after-free, size 150000, offset 70000
#include "testing.h"

int main(void)
{
    volatile char *tile = calloc(150000, 1);   // <- allocated
    free(WRONG_OR_RIGHT((void *)tile, NULL));  // <- freed
    char pixel = tile[70000];                  // <- error
    KEEP(pixel);
    free(WRONG_OR_RIGHT(NULL, (void *)tile));
    return done();
}
