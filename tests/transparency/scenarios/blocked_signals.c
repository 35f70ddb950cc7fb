// A fault whose signal is blocked or ignored kills without a handler. These are the ways in.
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/select.h>
#include <time.h>
#include <ucontext.h>

#include "scenario.h"

static sigset_t all_but(int number)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, number);
    return set;
}

static void block_signals(void)
{
    sigset_t set = all_but(SIGKILL);
    CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
}

static void ignore_faults(void)
{
    signal(SIGSEGV, SIG_IGN);
    signal(SIGBUS, SIG_IGN);
}

static void *overrun_in_thread(void *unused)
{
    overrun();
    return NULL;
}

static void overrun_in_handler(int number)
{
    overrun();
}

SCENARIO(process_mask)
{
    block_signals();
    overrun();
}

SCENARIO(mask_reads_back_as_set)
{
    sigset_t now;
    block_signals();
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &now) == 0);
    CHECK(sigismember(&now, SIGSEGV) && sigismember(&now, SIGBUS));
    overrun();
}

SCENARIO(mask_inherited_by_thread)
{
    sigset_t set = all_but(SIGKILL);
    CHECK(pthread_sigmask(SIG_SETMASK, &set, NULL) == 0);
    join_thread(start_thread(overrun_in_thread, NULL));
}

SCENARIO(mask_in_thread_attributes)
{
    sigset_t set = all_but(SIGKILL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setsigmask_np(&attributes, &set) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, overrun_in_thread, NULL) == 0);
    pthread_attr_destroy(&attributes);
    join_thread(thread);
}

SCENARIO(mask_of_another_handler)
{
    struct sigaction action = {.sa_handler = overrun_in_handler, .sa_mask = all_but(SIGKILL)};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
}

// Leaves SIGUSR1 pending, and returns a mask that lets nothing else through.
static sigset_t mask_for_waiting(void)
{
    signal(SIGUSR1, overrun_in_handler);
    block_signals();
    raise(SIGUSR1);
    return all_but(SIGUSR1);
}

SCENARIO(mask_of_sigsuspend)
{
    sigset_t set = mask_for_waiting();
    CHECK(sigsuspend(&set) == -1 && errno == EINTR);
}

SCENARIO(mask_of_ppoll)
{
    sigset_t set = mask_for_waiting();
    CHECK(ppoll(NULL, 0, NULL, &set) == -1 && errno == EINTR);
}

SCENARIO(mask_of_pselect)
{
    sigset_t set = mask_for_waiting();
    CHECK(pselect(0, NULL, NULL, NULL, NULL, &set) == -1 && errno == EINTR);
}

SCENARIO(mask_of_setcontext)
{
    static volatile int resumed;
    ucontext_t context;
    getcontext(&context);
    if (!resumed++) {
        context.uc_sigmask = all_but(SIGKILL);
        setcontext(&context);
    }
    overrun();
}

SCENARIO(ignored)
{
    ignore_faults();
    overrun();
}

static void overrun_after_exec(void (*prepare)(void))
{
    if (!getenv("PREPARED")) {
        setenv("PREPARED", "1", 1);
        prepare();
        CHECK(execv(arguments[0], arguments) == 0);
    }
    overrun();
}

SCENARIO(blocked_across_exec)
{
    overrun_after_exec(block_signals);
}

SCENARIO(ignored_across_exec)
{
    overrun_after_exec(ignore_faults);
}

static void on_timer(union sigval fired)
{
    overrun();
    sem_post(fired.sival_ptr);
}

SCENARIO(timer_thread)
{
    static sem_t fired;
    sem_init(&fired, 0, 0);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    event.sigev_value.sival_ptr = &fired;
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    CHECK(sem_wait(&fired) == 0);
}
