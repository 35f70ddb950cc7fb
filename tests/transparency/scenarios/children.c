// Every way to start a process. The child is checked, and leaves its parent's heap alone.
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "scenario.h"

static char **child_command(void)
{
    static char *command[4];
    command[0] = arguments[0];
    command[1] = "no_children";
    command[2] = arguments[2];
    return command;
}

static pid_t raw_fork(void)
{
    return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

SCENARIO(no_children)
{
    overrun();
}

static void overrun_inherited_block(pid_t (*split)(void))
{
    char *block = keep_until_exit(block_to_overrun());
    pid_t child = split();
    if (child == 0) {
        churn(10);
        overrun_block(block);
        _exit(0);
    }
    wait_for(child);
}

SCENARIO(child_of_fork)
{
    overrun_inherited_block(fork);
}

SCENARIO(child_of_raw_fork)
{
    overrun_inherited_block(raw_fork);
}

SCENARIO(child_of_fork_that_never_allocates)
{
    char *block = keep_until_exit(block_to_overrun());
    pid_t child = fork();
    if (child == 0) {
        overrun_block(block);
        _exit(0);
    }
    wait_for(child);
}

// Each process in turn frees blocks whose pages the other still uses.
static void free_shared_pages(pid_t (*split)(void))
{
    enum { COUNT = 200, SIZE = 3000 };
    char *blocks[COUNT];
    for (int i = 0; i < COUNT; i++)
        blocks[i] = memset(malloc(SIZE), i, SIZE);
    pid_t child = split();
    if (child != 0)
        CHECK(wait_for(child) == 0);
    for (int i = 0; i < COUNT; i++) {
        CHECK(all_bytes_are(blocks[i], SIZE, i));
        free(blocks[i]);
        CHECK(all_bytes_are(keep_until_exit(calloc(1, SIZE)), SIZE, 0));
    }
    if (child == 0)
        _exit(0);
    overrun();
}

SCENARIO(parent_of_fork)
{
    free_shared_pages(fork);
}

SCENARIO(parent_of_raw_fork)
{
    free_shared_pages(raw_fork);
}

SCENARIO(parent_of_fork_without_handlers)
{
    free_shared_pages(_Fork);
}

SCENARIO(child_of_vfork)
{
    char **command = child_command();
    pid_t child = vfork();
    if (child == 0) {
        execv(command[0], command);
        _exit(1);
    }
    wait_for(child);
}

SCENARIO(parent_of_vfork_that_resets_everything)
{
    pid_t child = vfork();
    if (child == 0) {
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        closefrom(3);
        execlp("true", "true", NULL);
        _exit(1);
    }
    CHECK(wait_for(child) == 0);
    overrun();
}

SCENARIO(child_of_posix_spawn)
{
    pid_t child;
    CHECK(posix_spawn(&child, arguments[0], NULL, NULL, child_command(), environ) == 0);
    wait_for(child);
}

SCENARIO(child_of_system)
{
    setenv("SELF", arguments[0], 1);
    CHECK(system(WRONG_OR_RIGHT("\"$SELF\" no_children", "\"$SELF\" no_children --fixed")) != -1);
}

SCENARIO(daemon)
{
    int alive[2];
    CHECK(pipe(alive) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(daemon(0, 0) == 0);
        alarm(100);  // It has left the process group that the test ends.
        overrun();
        _exit(0);
    }
    close(alive[1]);
    CHECK(wait_for(child) == 0 && read(alive[0], &(char){0}, 1) == 0);
}

static _Atomic int forking = 1;

static void *allocate_while_forking(void *unused)
{
    while (forking) {
        churn(20);
        sched_yield();
    }
    return NULL;
}

static void *fork_200_children(void *unused)
{
    for (int i = 1; i <= 200; i++) {
        pid_t child = fork();
        if (child == 0) {
            churn(20);
            if (i == 200)
                overrun();
            _exit(0);
        }
        CHECK(wait_for(child) == 0 || i == 200);
    }
    forking = 0;
    return NULL;
}

SCENARIO(forks_among_allocating_threads)
{
    pthread_t threads[5];
    for (int i = 0; i < 5; i++)
        threads[i] = start_thread(i < 4 ? allocate_while_forking : fork_200_children, NULL);
    for (int i = 0; i < 5; i++)
        join_thread(threads[i]);
}

static void allocate_a_little(void)
{
    churn(3);
}

SCENARIO(fork_handlers_that_allocate)
{
    pthread_atfork(allocate_a_little, allocate_a_little, allocate_a_little);
    overrun_inherited_block(fork);
}
