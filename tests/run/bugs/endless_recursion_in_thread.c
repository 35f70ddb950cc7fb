// finding: stack-overflow
// without guards: exact
#include "testing.h"

static NOINLINE void *descend(void *levels)
{
    char scratch[200], *used = scratch;
    KEEP(used);
    return levels ? descend((char *)levels - 2) : NULL;  // <- error
}

int main(void)
{
    join_thread(start_thread(descend, (void *)WRONG_OR_RIGHT(101L, 100L)));
    return done();
}
