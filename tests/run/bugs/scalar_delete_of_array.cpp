// finding: alloc-dealloc-mismatch, size 36, offset 0
// without guards: exact
#include "testing.h"

int main()
{
    float *matrix = new float[9];  // <- allocated
    KEEP(matrix);
    delete WRONG_OR_RIGHT(matrix, nullptr);  // <- error
    delete[] matrix;
    return done();
}
