// finding: heap-buffer-overflow, size 300000000, offset 300000000
#include "testing.h"

int main(void)
{
    volatile char *volume = malloc(300000000);         // <- allocated
    volume[WRONG_OR_RIGHT(300000000, 299999999)] = 3;  // <- error
    free((void *)volume);
    return done();
}
