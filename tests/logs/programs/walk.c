// Reaches its marked lines in the way that its first argument names.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

struct point {
    int x, y;
};

static int doubled(int number)
{
    return 2 * number;  // <- doubled
}

static void *walk(void *name)
{
    long sum = 0;
    for (int i = 0; i < 6; i++) {
        struct point point = {i, doubled(i)};
        sum += point.y;  // <- step
    }
    return (void *)sum;  // <- end
}

static void *wait_for_input(void *descriptor)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, *(int *)descriptor, &event);
    return (void *)(long)epoll_wait(set, &event, 1, -1);
}

static void in_threads(void)
{
    int ends[2];
    pthread_t waiter, walkers[4];
    void *ready;
    pipe(ends);
    pthread_create(&waiter, NULL, wait_for_input, ends);
    for (int i = 0; i < 4; i++)
        pthread_create(&walkers[i], NULL, walk, "thread");
    for (int i = 0; i < 4; i++)
        pthread_join(walkers[i], NULL);
    write(ends[1], "", 1);
    pthread_join(waiter, &ready);
    if ((long)ready != 1)
        puts("interrupted");
}

static void in_children(char *self)
{
    for (int replaces_itself = 0; replaces_itself < 2; replaces_itself++) {
        if (fork() == 0) {
            if (replaces_itself)
                execl(self, self, "quietly", NULL);
            _exit(!walk("child"));
        }
        int status;
        if (wait(&status) < 0 || status || system("true"))
            puts("a child failed");
    }
}

static void on_signal(int number)
{
    printf("%d\n", number);
}

int main(int count, char **arguments)
{
    const char *how = arguments[1];
    if (!strcmp(how, "threads"))
        in_threads();
    if (!strcmp(how, "children"))
        in_children(arguments[0]);
    if (!strcmp(how, "library"))
        for (int i = 0; i < 2; i++)
            dlclose(dlopen(arguments[2], RTLD_NOW));
    if (!strcmp(how, "signals"))
        for (const int *each = (int[]){SIGINT, SIGTRAP, SIGSEGV, SIGUSR1, 0}; *each; each++) {
            signal(*each, on_signal);
            raise(*each);
        }
    walk("main");
    if (!strcmp(how, "quietly"))
        return 0;
    for (int letter; (letter = getchar()) != EOF;)
        putchar(letter);
    if (!strcmp(how, "outlive") && fork() == 0) {
        close(open(arguments[2], 0));  // a FIFO
        walk("late");
    }
    if (!strcmp(how, "overrun"))
        ((volatile char *)malloc(48))[48] = 1;
    puts("done");
    fflush(stdout);
    if (!strcmp(how, "die"))
        raise(SIGTERM);
    return count > 2 ? 0 : 7;
}
