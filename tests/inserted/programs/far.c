// An overrun that jumps into heap space that no block has had.
#include "scenario.h"

// SIZE DISTANCE, and then how many blocks of that size come first.
SCENARIO(far_overrun)
{
    size_t size = atol(arguments[2]);
    void **earlier = keep_until_exit(calloc(atol(arguments[4]) + 1, sizeof *earlier));
    for (long i = 0; i < atol(arguments[4]); i++)
        earlier[i] = malloc(size);
    volatile char *block = keep_until_exit(malloc(size));
    block[WRONG_OR_RIGHT(atol(arguments[3]), 0)] = 1;  // <- error
}
