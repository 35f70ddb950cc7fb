// bugs WHICH: makes that mistake. Given any other words, it prints them and exits with 3.
#include "planted.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

static NOINLINE void lose_blocks(void)
{
    for (int i = 0; i < 10; i++)
        memset(malloc(4321), 0, 4321);
}

static void *stale_read_in_thread(void *unused)
{
    stale_read();
    return unused;
}

int main(int argc, char **argv)
{
    const char *which = argv[1];
    char *text = strdup("alive");
    if (strcmp(which, "stale") == 0) {
        lose_blocks();
        pthread_t thread;
        pthread_create(&thread, NULL, stale_read_in_thread, NULL);
        pthread_join(thread, NULL);
    } else if (strcmp(which, "twice") == 0) {
        free(text);
        free(text);  // <- twice
    } else if (strcmp(which, "null") == 0) {
        ((void (*)(void))(long)(argc - 2))();  // <- null
    } else if (strcmp(which, "unlock") == 0) {
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_unlock(&lock);  // <- unlock
    } else if (strcmp(which, "child") == 0) {
        int status;
        if (fork() == 0)
            stale_read();
        wait(&status);
        printf("child exited with %d\n", WEXITSTATUS(status));
    } else if (strcmp(which, "sleep") == 0) {  // with a Ctrl-C, which gdb keeps to itself
        timer_t timer;
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGINT}, &timer);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000000}, NULL);
        puts(poll(NULL, 0, 500) == 0 ? "slept on" : "woken");
    } else {
        for (int i = 1; i < argc; i++)
            printf("[%s]", argv[i]);
        return 3;
    }
    puts("done");
}
