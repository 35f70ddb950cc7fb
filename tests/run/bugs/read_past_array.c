// finding: heap-buffer-overflow, size 64, offset 72
#include "testing.h"

int main(void)
{
    volatile int *scores = calloc(16, sizeof *scores);  // <- allocated
    int score = scores[WRONG_OR_RIGHT(18, 15)];         // <- error
    KEEP(score);
    free((void *)scores);
    return done();
}
