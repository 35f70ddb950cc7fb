// Order violation, late in a long run: the last job is announced before it has its name.
#include "race.h"

#include <semaphore.h>

enum { JOBS = 2000 };

static sem_t posted;
static char *volatile names[JOBS];

static void *consume(void *unused)
{
    for (int job = 0; job < JOBS; job++) {
        sem_wait(&posted);
        work_for(job == JOBS - 1 ? 10000 : 1);
        if (names[job][0] != 'j')
            exit(verdict(false));
        free(names[job]);
    }
    return unused;
}

int main(void)
{
    sem_init(&posted, 0, 0);
    pthread_t consumer = start(consume);
    for (int job = 0; job < JOBS - 1; job++) {
        names[job] = strdup("job");
        sem_post(&posted);
    }
    if (!is_fixed)
        sem_post(&posted);
    names[JOBS - 1] = strdup("job, the last");
    if (is_fixed)
        sem_post(&posted);
    pthread_join(consumer, NULL);
    return verdict(true);
}
