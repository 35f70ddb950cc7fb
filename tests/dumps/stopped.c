// stopped HOW: sets up blocks and threads for a reader to find, prints addresses, and then ends so.
#include "planted.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static char *kept, *freed, *untouched, *secret;
static __thread int own_number = 1;
static pthread_barrier_t all_started;

static void *wait_in_thread(void *number)
{
    own_number = (int)(long)number;
    pthread_barrier_wait(&all_started);
    for (;;)
        pause();
}

static void set_up(void)
{
    pthread_t thread;
    pthread_barrier_init(&all_started, NULL, 3);
    pthread_create(&thread, NULL, wait_in_thread, (void *)2);
    pthread_create(&thread, NULL, wait_in_thread, (void *)3);
    pthread_barrier_wait(&all_started);
    kept = strdup("still in the heap");  // <- kept allocated
    freed = malloc(100);                 // <- freed allocated
    free(freed);                         // <- freed freed
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    untouched = mmap(NULL, 4L << 30, PROT_READ | PROT_WRITE, flags, -1, 0);
    untouched[1L << 30] = 7;
    secret = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
    madvise(secret, 4096, MADV_DONTDUMP);
    for (int i = 0; i < 26; i++)
        secret[i] = (char)('z' - i);
    printf("%d %p %p\n", getpid(), kept, freed);
    fflush(stdout);
}

static void in_child(void (*bug)(void))
{
    if (fork() == 0)
        bug();
    wait(NULL);
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    char local[8];
    set_up();
    if (strcmp(how, "shut-in") == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    }
    if (strcmp(how, "children") == 0) {
        in_child(stale_read);
        in_child(overrun);
    } else if (strcmp(how, "double-free") == 0) {
        free(freed);
    } else if (strcmp(how, "local") == 0) {
        local[argc + 6] = 1;
    } else if (strcmp(how, "abort") == 0) {
        munmap(untouched, 4L << 30);
        abort();
    } else if (strcmp(how, "wait") == 0) {
        printf("read %zd\n", read(STDIN_FILENO, local, sizeof local));
    } else if (strcmp(how, "nothing") != 0) {
        stale_read();
    }
    puts("done");
}
