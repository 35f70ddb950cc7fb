// finding: heap-buffer-overflow, size 5, offset 5
// with guards: late
// without guards: late
#include "testing.h"

static char *volatile code;

int main(void)
{
    code = malloc(5);                // <- allocated
    code[WRONG_OR_RIGHT(5, 4)] = 0;  // <- error
    return done();
}
