// Prepares each new thread before the program's code runs in it.
#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "checkers/hostile/schedule.h"
#include "checkers/shadow/stack.h"
#include "heap/limits.h"
#include "intercept/loads.h"
#include "signals/actions.h"
#include "stacks/callers.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <threads.h>
#include <time.h>

struct start {
    void *(*function)(void *);
    void *argument;
    unsigned number;
    uint64_t blocked_faults;
    struct start *next_idle;
};

static struct start *idle_starts;

static struct start *new_start(void *function, void *argument)
{
    lock_acquire(LOCK_THREADS);
    // Not among the runtime's records, which a scan for leaks passes over: the argument is a root.
    struct start *fresh =
        idle_starts ? NULL : (struct start *)os_map(root.page_bytes, PROT_READ | PROT_WRITE, 0);
    for (size_t i = 0; fresh && i < root.page_bytes / sizeof *fresh; i++) {
        fresh[i].next_idle = idle_starts;
        idle_starts = &fresh[i];
    }
    struct start *start = idle_starts;
    if (start)
        idle_starts = start->next_idle;
    lock_release(LOCK_THREADS);
    if (start)
        *start = (struct start){function, argument, 0, signals_blocked_faults, NULL};
    return start;
}

static void delete_start(struct start *start)
{
    lock_acquire(LOCK_THREADS);
    *start = (struct start){.next_idle = idle_starts};
    idle_starts = start;
    lock_release(LOCK_THREADS);
}

static void *run_thread(void *record)
{
    struct start start = *(struct start *)record;
    signals_blocked_faults = start.blocked_faults;
    thread_begin(start.number);
    delete_start(record);
    stack_clear_thread();
    schedule_begin_thread();
    return start.function(start.argument);
}

static struct start *prepare_thread(void *function, void *argument)
{
    struct start *start = runtime_start() ? new_start(function, argument) : NULL;
    if (start) {
        loads_notice_new();
        thread_watch_for_exit();
        start->number = thread_next_number();
        schedule_expect_thread(start->number, true);
    }
    return start;
}

static void after_creating(struct start *start, bool has_failed, uintptr_t pc)
{
    if (has_failed) {
        schedule_expect_thread(start->number, false);
        delete_start(start);
    }
    schedule_point(pc);
}

DECLARE_REAL(pthread_create);
INTERCEPTOR(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
            void *(*function)(void *), void *argument)
{
    struct start *start = prepare_thread(function, argument);
    if (!start)
        return REAL(pthread_create)(thread, attributes, function, argument);
    int error = REAL(pthread_create)(thread, attributes, run_thread, start);
    if (error == EAGAIN && limits_give_way_to_program())  // Its stack may have been refused.
        error = REAL(pthread_create)(thread, attributes, run_thread, start);
    after_creating(start, error, RETURN_ADDRESS);
    return error;
}

// An int comes back in the same register as a pointer.
DECLARE_REAL(thrd_create);
INTERCEPTOR(int, thrd_create, thrd_t *thread, thrd_start_t function, void *argument)
{
    struct start *start = prepare_thread(function, argument);
    if (!start)
        return REAL(thrd_create)(thread, function, argument);
    int result = REAL(thrd_create)(thread, (thrd_start_t)(void *)run_thread, start);
    if (result != thrd_success && limits_give_way_to_program())
        result = REAL(thrd_create)(thread, (thrd_start_t)(void *)run_thread, start);
    after_creating(start, result != thrd_success, RETURN_ADDRESS);
    return result;
}

static void run_timer(union sigval value)
{
    const struct start *start = value.sival_ptr;
    thread_begin(thread_next_number());
    start->function(start->argument);
}

// glibc runs a timer's function in a thread of its own making, with every signal blocked. It may
// do so even after timer_delete, so the record is never reused.
DECLARE_REAL(timer_create);
INTERCEPTOR(int, timer_create, clockid_t clock, struct sigevent *event, timer_t *timer)
{
    struct start *start = NULL;
    if (event && event->sigev_notify == SIGEV_THREAD && runtime_start())
        start = new_start(event->sigev_notify_function, event->sigev_value.sival_ptr);
    if (!start)
        return REAL(timer_create)(clock, event, timer);
    struct sigevent wrapped = *event;
    wrapped.sigev_notify_function = run_timer;
    wrapped.sigev_value.sival_ptr = start;
    return REAL(timer_create)(clock, &wrapped, timer);
}
