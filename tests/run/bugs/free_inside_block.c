// finding: bad-free, size 64, offset 16
// without guards: exact
#include "testing.h"

int main(void)
{
    char *message = malloc(64);             // <- allocated
    free(message + WRONG_OR_RIGHT(16, 0));  // <- error
    return done();
}
