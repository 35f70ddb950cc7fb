// finding: double-free, size 72, offset 0
// without guards: exact
#include "testing.h"

int main(void)
{
    char *buffer = malloc(72);  // <- allocated
    free(buffer);               // <- freed
    churn(100);
    free(WRONG_OR_RIGHT(buffer, NULL));  // <- error
    return done();
}
