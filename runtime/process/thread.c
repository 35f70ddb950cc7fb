#include "process/thread.h"

#include "base/lock.h"
#include "base/os.h"
#include "intercept/signals.h"
#include "process/lifecycle.h"
#include "session/session.h"
#include "shadow/stack.h"

#include <errno.h>
#include <pthread.h>

THREAD_LOCAL struct thread *this_thread;

// A thread still frees memory after its destructors, so its record waits here until it is gone.
static struct thread *oldest_retired, *newest_retired;

static void add_retired(struct thread *thread)
{
    thread->next_retired = NULL;
    *(oldest_retired ? &newest_retired->next_retired : &oldest_retired) = thread;
    newest_retired = thread;
}

static void retire(void *thread)
{
    stack_clear_thread();
    lock_acquire(LOCK_THREADS);
    add_retired(thread);
    lock_release(LOCK_THREADS);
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
    struct thread *thread = metadata_allocate(sizeof *thread);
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

void thread_begin(unsigned number)
{
    static pthread_key_t at_thread_exit;
    static bool has_key;
    if (this_thread || !runtime_start())  // a signal handler got there first
        return;
    lock_acquire(LOCK_THREADS);
    struct thread *thread = reuse_retired();
    // The main thread needs none, and the program may count on the first key being its own.
    if (number > 1 && !has_key)
        has_key = pthread_key_create(&at_thread_exit, retire) == 0;
    lock_release(LOCK_THREADS);

    thread = thread ? thread : new_record();
    thread->number = smaller(number, UINT16_MAX);
    thread->random = hash_combine(options.seed, number);
    thread->tid = (int)os_gettid();
    thread->is_busy = false;
    this_thread = thread;
    signals_begin_thread(thread);
    if (number > 1 && has_key)
        pthread_setspecific(at_thread_exit, thread);
}

struct thread *thread_enter_slowly(void)
{
    if (!runtime_start())
        return NULL;
    if (!this_thread)
        thread_begin(thread_next_number());
    struct thread *thread = this_thread;
    for (; thread->is_busy; thread = thread->understudy) {
        if (!thread->understudy)
            thread->understudy = new_record();
        thread->understudy->number = thread->number;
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
    for (struct thread *thread = this_thread; thread; thread = thread->understudy) {
        thread->counters = session_claim_counters();
        thread->tid = (int)os_gettid();
    }
}
