// finding: double-free, size 30, offset 0
// without guards: exact
#include "testing.h"

int main(void)
{
    char *line = malloc(30);                         // <- allocated
    free(line);                                      // <- freed
    line = realloc(WRONG_OR_RIGHT(line, NULL), 60);  // <- error
    free(line);
    return done();
}
