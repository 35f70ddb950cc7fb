// finding: uninitialized-pointer
// without guards: exact
#include "testing.h"

int main(void)
{
    char **names = calloc(1, sizeof *names);
    names = realloc(names, 4 * sizeof *names);
    names[WRONG_OR_RIGHT(2, 3)] = "last";
    size_t length = strlen(names[3]);  // <- error
    CHECK(length == 4);
    free(names);
    return done();
}
