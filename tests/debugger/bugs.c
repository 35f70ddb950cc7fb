// bugs WHICH: makes that mistake. Given any other words, it prints them and exits with 3.
#include "moments.h"
#include "planted.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

static int wake_up[2];
static struct pollfd awaited;

// Sends a Ctrl-C, which gdb keeps to itself, and ends the sleep once that has been taken up again.
static void *interrupt_sleep(void *unused)
{
    AWAIT(is_blocked_on(getpid(), (uintptr_t)&awaited));
    long before = times_blocked(getpid());
    tgkill(getpid(), getpid(), SIGINT);
    AWAIT(times_blocked(getpid()) > before && task_fact(getpid(), "stat", ") S ") > 0 &&
          is_blocked_on(getpid(), (uintptr_t)&awaited));
    write(wake_up[1], "", 1);
    return NULL;
}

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
    char *text = keep_until_exit(strdup("alive"));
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
    } else if (strcmp(which, "sleep") == 0) {
        CHECK(pipe(wake_up) == 0);
        awaited = (struct pollfd){wake_up[0], POLLIN};
        pthread_detach(start_thread(interrupt_sleep, NULL));
        puts(poll(&awaited, 1, 100000) == 1 ? "slept on" : "woken");
    } else {
        for (int i = 1; i < argc; i++)
            printf("[%s]", argv[i]);
        return 3;
    }
    puts("done");
}
