// finding: overlapping-copy
// without guards: exact
#include "testing.h"

int main(void)
{
    char line[] = "      trim";
    strcpy(line, line + WRONG_OR_RIGHT(2, 6));  // <- error
    return done();
}
