// finding: wild-access
// without guards: exact
#include "testing.h"

int main(void)
{
    static int number;
    union {
        char text[8];
        volatile int *number;
    } value = {.number = &number};
    memcpy(value.text, "overlaid", WRONG_OR_RIGHT(8, 0));
    *value.number = 1;  // <- error
    return done();
}
