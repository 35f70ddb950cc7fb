// Order violation: the creator fills in the configuration after starting the thread that reads it.
#include "race.h"

static int *volatile limit;
static int seen;

static void *serve(void *unused)
{
    work_for(10000);
    seen = *limit;
    return unused;
}

static void configure(void)
{
    int *value = malloc(sizeof *value);
    *value = 7;
    limit = value;
}

int main(void)
{
    if (is_fixed)
        configure();
    pthread_t server = start(serve);
    if (!is_fixed)
        configure();
    pthread_join(server, NULL);
    free(limit);
    return verdict(seen == 7);
}
