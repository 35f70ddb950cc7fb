// finding: alloc-dealloc-mismatch, size 8, offset 0
// without guards: exact
#include "testing.h"

int main()
{
    long *counter = new long;  // <- allocated
    KEEP(counter);
    free(WRONG_OR_RIGHT(counter, nullptr));  // <- error
    delete counter;
    return done();
}
