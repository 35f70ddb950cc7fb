// finding: heap-buffer-overflow, size 5000000, offset 5000000
#include "testing.h"

int main(void)
{
    char *log = malloc(3000000);
    volatile char *grown = realloc(log, 5000000);  // <- allocated
    grown[WRONG_OR_RIGHT(5000000, 4999999)] = 1;   // <- error
    free((void *)grown);
    return done();
}
