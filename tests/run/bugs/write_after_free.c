// finding: heap-use-after-free, size 100, offset 60
// without guards: late
#include "testing.h"

int main(void)
{
    volatile char *state = malloc(100);         // <- allocated
    free(WRONG_OR_RIGHT((void *)state, NULL));  // <- freed
    state[60] = 1;                              // <- error
    free(WRONG_OR_RIGHT(NULL, (void *)state));
    return done();
}
