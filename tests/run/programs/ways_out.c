// Makes a mistake, and then leaves in a way that could lose it. Usage: ways_out HOW [--fixed]
#include "planted.h"

#include <assert.h>
#include <signal.h>
#include <sys/resource.h>

static void damage_slack(void)
{
    static char *volatile block;
    block = malloc(10);
    block[WRONG_OR_RIGHT(10, 9)] = 1;
}

static void give_up(int number)
{
    (void)number;
    abort();
}

static long descend(long depth)
{
    volatile long next = depth - 1;
    return depth ? descend(next) + next : 0;
}

static NOINLINE char first_byte(volatile char *block, int index)
{
    return block[index];
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    if (strcmp(how, "assert") == 0) {
        damage_slack();
        assert(is_fixed);
    } else if (strcmp(how, "exec") == 0) {
        damage_slack();
        execlp("echo", "echo", "done", NULL);
    } else if (strcmp(how, "quick_exit") == 0) {
        damage_slack();
        fflush(done() ? NULL : stdout);
        quick_exit(0);
    } else if (strcmp(how, "handler_aborts") == 0) {
        signal(SIGSEGV, give_up);
        first_byte(WRONG_OR_RIGHT(NULL, argv[0]), 0);
    } else if (strcmp(how, "handler_has_no_stack") == 0) {
        signal(SIGSEGV, give_up);
        descend(WRONG_OR_RIGHT(-1, 10));
    } else if (strcmp(how, "system_call") == 0) {
        CHECK(pipe((int *)stale_block()) == 0);
    } else if (strcmp(how, "exec_argument") == 0) {
        execlp("sh", "sh", "-c", "echo done", stale_block(), NULL);
    } else if (strcmp(how, "child_without_descriptors") == 0) {
        char *block = stale_block();
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
        pid_t child = fork();
        if (child == 0)
            _exit(first_byte(block, 8));
        wait_for(child);
    } else if (strcmp(how, "two_kinds_at_one_place") == 0) {
        for (int round = 0; round < 2; round++) {
            char *block = calloc(1, 16);
            free(round && !is_fixed ? block : NULL);
            first_byte(block, round || is_fixed ? 0 : 16);
            free(round && !is_fixed ? NULL : block);
        }
    }
    return done();
}
