// finding: bad-free
// without guards: exact
#include "testing.h"

int main(void)
{
    char small[32] = "";
    char *large = realloc(WRONG_OR_RIGHT(small, NULL), 64);  // <- error
    free(large);
    return done();
}
