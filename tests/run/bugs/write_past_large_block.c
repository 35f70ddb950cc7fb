// finding: heap-buffer-overflow, size 200000, offset 200000
// without guards: late
#include "testing.h"

int main(void)
{
    volatile char *image = malloc(200000);  // <- allocated
    for (int i = 0; i < WRONG_OR_RIGHT(200001, 200000); i++)
        image[i] = 3;  // <- error
    free((void *)image);
    return done();
}
