// Order violation: the signal is lost if it comes before the wait, which has no predicate.
#include "race.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static bool is_finished;

static void *load(void *unused)
{
    work_for(10000);
    pthread_mutex_lock(&lock);
    is_finished = true;
    pthread_cond_signal(&finished);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void)
{
    pthread_t loader = start(load);
    struct timespec deadline = {.tv_sec = time(NULL) + (is_fixed ? 100 : 2)};
    int error = 0;
    pthread_mutex_lock(&lock);
    if (!is_fixed || !is_finished)
        error = pthread_cond_timedwait(&finished, &lock, &deadline);
    pthread_mutex_unlock(&lock);
    pthread_join(loader, NULL);
    return verdict(!error);
}
