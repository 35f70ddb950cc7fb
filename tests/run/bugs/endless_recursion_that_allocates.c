// finding: stack-overflow
// without guards: exact
#include "testing.h"

// The stack runs out inside the allocator, perhaps while it holds a lock.
static NOINLINE void *descend(void *levels)
{
    free(malloc(24));
    return levels ? descend((char *)levels - 2) : NULL;  // <- error
}

int main(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    pthread_t thread;
    CHECK(pthread_create(&thread, &small, descend, (void *)WRONG_OR_RIGHT(101L, 100L)) == 0);
    join_thread(thread);
    return done();
}
