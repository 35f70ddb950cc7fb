#include <stdlib.h>

int last(int fixed)
{
    int *values = calloc(4, sizeof *values);
    int result = values[4 - fixed];
    free(values);
    return result;
}
