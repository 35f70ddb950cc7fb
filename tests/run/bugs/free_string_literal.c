// finding: bad-free
// without guards: exact
#include "testing.h"

int main(void)
{
    char *title = WRONG_OR_RIGHT("untitled", strdup("untitled"));
    free(title);  // <- error
    return done();
}
