// finding: double-free, size 20000000, offset 0
// without guards: exact
#include "testing.h"

int main(void)
{
    char *buffer = malloc(20000000);     // <- allocated
    free(buffer);                        // <- freed
    free(WRONG_OR_RIGHT(buffer, NULL));  // <- error
    return done();
}
