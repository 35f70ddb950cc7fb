// finding: heap-buffer-overflow, size 64, offset 64
// without guards: late
#include <vector>

#include "testing.h"

int main()
{
    std::vector<double> weights(8);  // <- allocated
    volatile double *cells = weights.data();
    cells[WRONG_OR_RIGHT(8, 7)] = 0.1;  // <- error
    return done();
}
