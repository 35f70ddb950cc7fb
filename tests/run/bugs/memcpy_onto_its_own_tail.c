// finding: overlapping-copy
// without guards: exact
#include "testing.h"

int main(void)
{
    char *queue = calloc(1, 64);
    memcpy(queue + WRONG_OR_RIGHT(31, 32), queue, 32);  // <- error
    free(queue);
    return done();
}
