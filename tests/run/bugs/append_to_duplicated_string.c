// finding: heap-buffer-overflow, size 7, offset 7
// without guards: exact
#include "testing.h"

int main(void)
{
    char *path = strdup("folder");          // <- allocated
    strcat(path, WRONG_OR_RIGHT("/", ""));  // <- error
    free(path);
    return done();
}
