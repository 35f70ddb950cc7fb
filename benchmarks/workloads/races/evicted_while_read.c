// A racing free: the entry is looked up under the lock, and read after it.
#include "race.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long *cached;

static void *evict(void *unused)
{
    work_for(2000);
    pthread_mutex_lock(&lock);
    free(cached);
    cached = NULL;
    pthread_mutex_unlock(&lock);
    return unused;
}

static long look_up(void)
{
    pthread_mutex_lock(&lock);
    long *entry = cached, value = entry && is_fixed ? *entry : 7;
    pthread_mutex_unlock(&lock);
    return entry && !is_fixed ? *entry : value;
}

int main(void)
{
    cached = malloc(sizeof *cached);
    *cached = 7;
    pthread_t evictor = start(evict);
    long value = look_up();
    pthread_join(evictor, NULL);
    return verdict(value == 7);
}
