// endings HOW [in-child | in-failing-child] [--fixed]
#include "testing.h"

#include <assert.h>
#include <setjmp.h>
#include <signal.h>

static void returns(int number)
{
    (void)number;
}

static void exits(int number)
{
    _exit(number == SIGABRT ? 3 : 4);
}

static void raises_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static sigjmp_buf recovery;

static void recovers(int number)
{
    siglongjmp(recovery, number);
}

static NOINLINE void go_wrong(const char *how)
{
    volatile int zero = is_fixed, seven = 7;
    int *volatile pointer = is_fixed ? (int *)&seven : NULL;
    if (strstr(how, "abort") && !is_fixed)
        abort();  // <- abort error
    if (strstr(how, "assert"))
        assert(zero == 1);  // <- assert error
    if (strstr(how, "divide"))
        seven = seven / zero;  // <- divide error
    if (strstr(how, "trap") && !is_fixed)
        __builtin_trap();  // <- trap error
    if (strstr(how, "null"))
        *pointer = 1;  // <- null error
}

static void set_handlers(const char *how)
{
    void (*handler)(int) = strstr(how, "returns")    ? returns
                           : strstr(how, "exits")    ? exits
                           : strstr(how, "again")    ? raises_again
                           : strstr(how, "recovers") ? recovers
                                                     : NULL;
    const int numbers[] = {SIGABRT, SIGFPE, SIGILL, SIGSEGV};
    for (size_t i = 0; handler && i < sizeof numbers / sizeof *numbers; i++)
        CHECK(signal(numbers[i], handler) == SIG_DFL);
}

static int show_actions(void)
{
    const int numbers[] = {SIGABRT, SIGFPE, SIGTERM, SIGINT, SIGHUP, SIGPIPE};
    const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_RESETHAND | SA_NODEFER;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction seen[4], once = {.sa_handler = returns, .sa_flags = SA_RESETHAND};
        sigaction(numbers[i], &once, &seen[0]);
        sigaction(numbers[i], NULL, &seen[1]);
        raise(numbers[i]);
        sigaction(numbers[i], NULL, &seen[2]);
        CHECK(signal(numbers[i], SIG_IGN) == SIG_DFL && signal(numbers[i], SIG_DFL) == SIG_IGN);
        sigaction(numbers[i], NULL, &seen[3]);
        for (size_t step = 0; step < 4; step++)
            printf("%d %d %x\n", seen[step].sa_handler == SIG_DFL, seen[step].sa_handler == returns,
                   seen[step].sa_flags & flags);
    }
    return done();
}

static void *terminates(void *unused)
{
    kill(getpid(), SIGTERM);
    _exit(0);
    return unused;
}

int main(int count, char **arguments)
{
    if (strcmp(arguments[1], "actions") == 0)
        return show_actions();
    if (strcmp(arguments[1], "terminates") == 0)
        join_thread(start_thread(terminates, NULL));
    set_handlers(arguments[1]);
    if (sigsetjmp(recovery, 1))
        exit(5);
    pid_t child = count > 2 && strstr(arguments[2], "child") ? fork() : -1;
    if (child <= 0)
        go_wrong(arguments[1]);
    if (child == 0)
        _exit(0);
    if (child > 0) {
        int status = wait_for(child);
        printf("signal %d\n", WIFSIGNALED(status) ? WTERMSIG(status) : 0);
        if (status && strstr(arguments[2], "failing"))
            return 1;
    }
    return done();
}
