// finding: alloc-dealloc-mismatch, size 12, offset 0
// without guards: exact
#include "testing.h"

int main()
{
    char *text = (char *)malloc(12);         // <- allocated
    delete[] WRONG_OR_RIGHT(text, nullptr);  // <- error
    free(text);
    return done();
}
