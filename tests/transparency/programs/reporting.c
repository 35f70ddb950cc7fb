// Circumstances that make a report hard to deliver.
#include <signal.h>

#include "scenario.h"

static pthread_barrier_t together;

static void *overrun_together(void *block)
{
    pthread_barrier_wait(&together);
    overrun_block(block);
    return NULL;
}

SCENARIO(two_threads_fault_at_once)
{
    pthread_barrier_init(&together, NULL, 2);
    char *stale = stale_block();
    pthread_t other = start_thread(overrun_together, block_to_overrun());
    pthread_barrier_wait(&together);
    read_stale_block(stale);
    join_thread(other);
}

SCENARIO(two_processes_fault_at_once)
{
    pid_t first = fork();
    if (first == 0)
        overrun();
    pid_t second = fork();
    if (second == 0)
        stale_read();
    wait_for(first);
    wait_for(second);
}

static volatile int child_signals;

static void count_child_signal(int number)
{
    child_signals++;
}

SCENARIO(watches_for_children)
{
    signal(SIGCHLD, count_child_signal);
    errno = EDOM;
    overrun();
    CHECK(errno == EDOM && child_signals == 0 && wait(NULL) == -1 && errno == ECHILD);
}

SCENARIO(ignores_children)
{
    signal(SIGCHLD, SIG_IGN);
    overrun();
}

SCENARIO(leaves_its_surroundings)
{
    CHECK(clearenv() == 0 && chdir("/") == 0);
    overrun();
}
