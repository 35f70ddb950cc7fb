// Order violation: a sleep stands in for waiting until the result is there.
#include "race.h"

static volatile int answer;

static void *compute(void *unused)
{
    answer = 42;
    return unused;
}

int main(void)
{
    pthread_t worker = start(compute);
    if (is_fixed)
        pthread_join(worker, NULL);
    else
        usleep(20000);
    return verdict(answer == 42);
}
