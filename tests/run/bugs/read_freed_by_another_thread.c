// finding: heap-use-after-free, size 56, offset 0
#include "testing.h"

static void *produce(void *unused)
{
    return calloc(1, 56);  // <- allocated
}

static void *discard(void *job)
{
    free(job);  // <- freed
    return NULL;
}

static void *consume(void *job)
{
    return *(void *volatile *)job;  // <- error
}

int main(void)
{
    void *job = join_thread(start_thread(produce, NULL));
    join_thread(start_thread(discard, WRONG_OR_RIGHT(job, NULL)));
    CHECK(join_thread(start_thread(consume, job)) == NULL);
    free(WRONG_OR_RIGHT(NULL, job));
    return done();
}
