// Each scenario leans on a part of glibc that has changed since 2.28.
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <semaphore.h>
#include <sys/stat.h>

#include "scenario.h"

__attribute__((constructor)) static void say_version(void)
{
    puts(gnu_get_libc_version());
    fflush(stdout);
}

static void run_in_thread(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *read_stale(void *unused)
{
    stale_read();
    return unused;
}

SCENARIO(thread)
{
    run_in_thread(read_stale);
}

SCENARIO(fork_child)
{
    pid_t child = fork();
    if (!child) {
        overrun();
        _exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

static volatile int is_loading = 1;

static void *load_and_unload(void *unused)
{
    while (is_loading)
        CHECK(dlclose(dlopen("libutil.so.1", RTLD_NOW)) == 0);
    return unused;
}

SCENARIO(loading_meanwhile)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, load_and_unload, NULL) == 0);
    for (int i = 0; i < 100; i++)
        CHECK(dlclose(dlopen("libresolv.so.2", RTLD_NOW)) == 0);
    is_loading = 0;
    CHECK(pthread_join(thread, NULL) == 0);
    overrun();
}

static sem_t never_posted;

static void *wait_for_ever(void *unused)
{
    char buffer[64];
    KEEP(unused);
    snprintf(buffer, sizeof buffer, "%p", unused);
    sem_wait(&never_posted);
    return unused;
}

SCENARIO(cancellation)
{
    pthread_t thread;
    void *result;
    CHECK(sem_init(&never_posted, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0 && pthread_cancel(thread) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    overrun();
}

// The only pointer stays on a stack that glibc keeps for its next thread.
static void *lose_block(void *unused)
{
    void *volatile copies[512];
    void *block = malloc(123);
    for (int i = 0; i < 512; i++)
        copies[i] = block;
    free(WRONG_OR_RIGHT(NULL, copies[0]));
    return unused;
}

SCENARIO(leak_in_joined_thread)
{
    run_in_thread(lose_block);
}

SCENARIO(relock)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    if (!is_fixed)
        pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

SCENARIO(close_twice)
{
    int fd = open("/dev/null", O_RDONLY);
    close(fd);
    if (!is_fixed)
        close(fd);
}

SCENARIO(system_call_without_a_function)
{
    enum { CLOSE_RANGE = 436 };
    CHECK(syscall(CLOSE_RANGE, 3, 100, 0) == 0 || errno == ENOSYS);
    overrun();
}

SCENARIO(stat_into_short_block)
{
    struct stat *status = malloc(sizeof *status - WRONG_OR_RIGHT(8, 0));
    CHECK(stat("/", status) == 0);
    free(status);
}

SCENARIO(fstat_into_short_block)
{
    struct stat *status = malloc(sizeof *status - WRONG_OR_RIGHT(8, 0));
    CHECK(fstat(1, status) == 0);
    free(status);
}
