// Atomicity violation: two threads both find that the table does not exist yet.
#include "race.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static _Atomic int *volatile table;

static void create_table(void)
{
    table = calloc(16, sizeof *table);
}

static void count(void)
{
    if (is_fixed)
        pthread_once(&once, create_table);
    else if (!table)
        create_table();
    table[0]++;
}

static void *client(void *unused)
{
    work_for(2000);
    count();
    return unused;
}

int main(void)
{
    pthread_t other = start(client);
    count();
    pthread_join(other, NULL);
    return verdict(table[0] == 2);
}
