// finding: heap-use-after-free, size 50000000, offset 30000000
#include "testing.h"

int main(void)
{
    volatile char *first = malloc(50000000);    // <- allocated
    free(WRONG_OR_RIGHT((void *)first, NULL));  // <- freed
    char *second = malloc(50000000);
    first[30000000] = 1;  // <- error
    free(second);
    free(WRONG_OR_RIGHT(NULL, (void *)first));
    return done();
}
