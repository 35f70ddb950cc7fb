// finding: uninitialized-pointer
// without guards: exact
#include "testing.h"

struct shelf {
    long width, height, depth;
};

int main(void)
{
    static struct shelf spare;
    struct shelf *volatile *slots = malloc(2 * sizeof *slots);
    slots[WRONG_OR_RIGHT(0, 1)] = &spare;
    slots[1]->depth = 30;  // <- error
    free((void *)slots);
    return done();
}
