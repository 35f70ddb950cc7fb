// finding: heap-buffer-underflow, size 24, offset -4
// without guards: exact
#include "testing.h"

int main(void)
{
    char *payload = malloc(24);                    // <- allocated
    memset(payload - WRONG_OR_RIGHT(4, 0), 0, 8);  // <- error
    free(payload);
    return done();
}
