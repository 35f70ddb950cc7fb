// finding: null-dereference
// without guards: exact
#include "testing.h"

static NOINLINE int dispatch(int (*callback)(void))
{
    return callback();  // <- error
}

int main(void)
{
    int (*callback)(void) = WRONG_OR_RIGHT(NULL, done);
    KEEP(callback);
    return dispatch(callback);  // <- error
}
