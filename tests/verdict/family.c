// family HOW [--fixed]: a finding, and a way for the exit status to lose it.
#include "testing.h"

#include <spawn.h>

static void use_freed(void)
{
    char *volatile block = malloc(8);
    if (!is_fixed)
        free(block);
    block[0] = 1;
    if (is_fixed)
        free(block);
}

static pthread_barrier_t gate;

static void *with_the_others(void *unused)
{
    pthread_barrier_wait(&gate);
    use_freed();
    return unused;
}

static int crowd(void)
{
    static pthread_t threads[2000];
    size_t count = sizeof threads / sizeof *threads;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 * 1024);
    pthread_barrier_init(&gate, NULL, count);
    for (size_t i = 0; i < count; i++)
        NEED(pthread_create(&threads[i], &small, with_the_others, NULL) == 0);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
    return done();
}

static void change_user_if_asked(const char *how)
{
    if (strstr(how, "nobody"))
        NEED(setuid(65534) == 0);
}

int main(int count, char **arguments)
{
    const char *how = arguments[1];
    if (strstr(how, "crowd"))
        return crowd();
    if (strstr(how, "wait")) {
        printf("%d\nready\n", getpid());
        fflush(stdout);
        getchar();
    }
    if (strstr(how, "leak")) {
        change_user_if_asked(how);
        for (int i = 0; i < 10; i++) {
            char *volatile lost = malloc(100);
            if (is_fixed)
                free(lost);
        }
    } else if (strstr(how, "spawn")) {  // the rest of the arguments
        pid_t child;
        NEED(posix_spawnp(&child, arguments[2], NULL, NULL, arguments + 2, environ) == 0);
        wait_for(child);
    } else if (strstr(how, "fork")) {
        pid_t child = fork();
        if (child == 0) {
            change_user_if_asked(how);
            if (strstr(how, "abort") && !is_fixed)
                abort();
            use_freed();
            _exit(0);
        }
        wait_for(child);
    } else if (strstr(how, "system")) {
        char command[4200];
        snprintf(command, sizeof command, "%s plain %s >/dev/null; true", arguments[0],
                 arguments[count - 1]);
        system(command);
    } else if (strstr(how, "close")) {
        int descriptor = dup(0);
        close(descriptor);
        if (!is_fixed)
            close(descriptor);
    } else {
        use_freed();
    }
    if (strstr(how, "exec"))
        execlp("echo", "echo", "done", NULL);
    return done();
}
