// finding: heap-use-after-free, size 64, offset 3
#include "testing.h"

int main(void)
{
    volatile char *settings = calloc(1, 64);       // <- allocated
    free(WRONG_OR_RIGHT((void *)settings, NULL));  // <- freed
    churn(WRONG_OR_RIGHT(500000, 1000));
    char verbose = settings[3];  // <- error
    KEEP(verbose);
    free(WRONG_OR_RIGHT(NULL, (void *)settings));
    return done();
}
