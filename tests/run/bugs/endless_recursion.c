// finding: stack-overflow
// without guards: exact
#include <sys/resource.h>

#include "testing.h"

static NOINLINE long count_down(long from)
{
    long below = from == 0 ? 0 : count_down(from - 2);  // <- error
    KEEP(below);
    return below + 1;
}

int main(void)
{
    // With no limit, the stack would grow until memory ran out.
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 21, 1 << 21});
    CHECK(count_down(WRONG_OR_RIGHT(101, 100)) == 51);
    return done();
}
