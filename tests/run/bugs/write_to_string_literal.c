// finding: wild-access
// without guards: exact
#include "testing.h"

int main(void)
{
    volatile char *word = WRONG_OR_RIGHT("lower", strdup("lower"));
    KEEP(word);
    word[0] = 'L';  // <- error
    free((void *)word);
    return done();
}
