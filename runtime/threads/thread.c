#include "threads/thread.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "session/session.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/resource.h>

THREAD_LOCAL struct thread *this_thread;

// A thread still frees memory after its destructors, so its record waits here until it is gone.
static struct thread *oldest_retired, *newest_retired;

static unsigned running;

unsigned threads_running(void)
{
    return running;
}

static void add_retired(struct thread *thread)
{
    thread->next_retired = NULL;
    *(oldest_retired ? &newest_retired->next_retired : &oldest_retired) = thread;
    newest_retired = thread;
}

static pthread_key_t exit_key;
static bool has_exit_key;

// libc calls this in each round of the thread's destructors, for as long as the key is set again.
static void at_thread_exit(void *thread)
{
    static THREAD_LOCAL unsigned rounds;
    if (++rounds == 1 && thread_number() > 1) {
        CALL_HOOKS(thread_ends);
        lock_acquire(LOCK_THREADS);
        add_retired(thread);
        running--;
        lock_release(LOCK_THREADS);
    }
    if (rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(exit_key, thread);
    else
        CALL_HOOKS(thread_has_run_destructors);
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}

void thread_watch_for_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (this_thread && pthread_once(&once, create_exit_key) == 0 && has_exit_key)
        pthread_setspecific(exit_key, this_thread);
}

static struct thread *reuse_retired(void)
{
    for (int attempt = 0; attempt < 4 && oldest_retired; attempt++) {
        struct thread *thread = oldest_retired;
        oldest_retired = thread->next_retired;
        if (os(tgkill, os_getpid(), thread->tid, 0) == -ESRCH)
            return thread;
        add_retired(thread);
    }
    return NULL;
}

static struct thread *new_record(void)
{
    struct thread *thread = metadata_allocate(sizeof *thread + hooks.heap_bytes_per_thread);
    if (!thread)
        session_fail("there is no memory for a new thread");
    thread->counters = session_claim_counters();
    return thread;
}

unsigned thread_next_number(void)
{
    static unsigned threads_seen;
    return add_atomically(&threads_seen, 1);
}

static struct stack_bounds find_stack(bool is_main)
{
    if (is_main) {
        uintptr_t top = round_down(root.arguments, 16);
        return (struct stack_bounds){top - round_down(smaller(os_limit(RLIMIT_STACK), GB), 16),
                                     top};
    }
    pthread_attr_t attributes;
    void *low = NULL;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return (struct stack_bounds){(uintptr_t)low, (uintptr_t)low + bytes};
}

struct stack_bounds thread_own_stack(void)
{
    return this_thread ? this_thread->stack : (struct stack_bounds){0};
}

void thread_begin(unsigned number)
{
    if (this_thread || !runtime_start())  // a signal handler got there first
        return;
    lock_acquire(LOCK_THREADS);
    struct thread *thread = reuse_retired();
    running++;
    lock_release(LOCK_THREADS);

    thread = thread ? thread : new_record();
    thread->number = smaller(number, UINT16_MAX);
    thread->random = hash_combine(options.seed, number);
    thread->tid = (int)os_gettid();
    thread->is_busy = false;
    thread->new_block_flags = 0;
    thread->stack = (struct stack_bounds){0};
    this_thread = thread;
    CALL_HOOKS(thread_begins, thread);
    thread->stack = find_stack(number == 1);
    if (number > 1)
        thread_watch_for_exit();
}

struct thread *thread_enter_slowly(void)
{
    if (!runtime_start())
        return NULL;
    if (!this_thread)
        thread_begin(thread_next_number());
    struct thread *thread = this_thread;
    for (; thread->is_busy; thread = thread->for_handler) {
        if (!thread->for_handler)
            thread->for_handler = new_record();
        thread->for_handler->number = thread->number;
    }
    return thread;
}

unsigned thread_number(void)
{
    return this_thread ? this_thread->number : 0;
}

void threads_after_fork(void)
{
    // The other records count into cells that the parent still writes.
    oldest_retired = NULL;
    running = 1;
    for (struct thread *thread = this_thread; thread; thread = thread->for_handler) {
        thread->counters = session_claim_counters();
        thread->tid = (int)os_gettid();
    }
}
