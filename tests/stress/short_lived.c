// usage: short_lived BLOCKS
// Prints a line "FREES KIB" after every 50,000 short-lived blocks, and then "done".
#include "testing.h"

int main(int argc, char **argv)
{
    enum { BATCH = 50000 };
    for (long frees = BATCH; frees <= atol(argv[1]); frees += BATCH) {
        churn(BATCH);
        dprintf(1, "%ld %ld\n", frees, memory_in_use());
    }
    return done();
}
