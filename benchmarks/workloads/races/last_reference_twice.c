// A racing free: the count is read again after it was lowered, so both owners may see zero.
#include "race.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int references = 2;
static void *shared;

static void release(void)
{
    pthread_mutex_lock(&lock);
    int left = --references;
    pthread_mutex_unlock(&lock);
    if ((is_fixed ? left : references) == 0)
        free(shared);
}

static void *borrower(void *unused)
{
    work_for(2000);
    release();
    return unused;
}

int main(void)
{
    shared = malloc(64);
    pthread_t other = start(borrower);
    release();
    pthread_join(other, NULL);
    return verdict(true);
}
