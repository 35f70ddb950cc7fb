// finding: uninitialized-pointer
// without guards: exact
#include "testing.h"

int main(void)
{
    int (*volatile * handlers)(void) = malloc(2 * sizeof *handlers);
    handlers[WRONG_OR_RIGHT(0, 1)] = done;
    int status = handlers[1]();  // <- error
    free((void *)handlers);
    return status;
}
