// Correct uses of locks that look like mistakes.
#include "moments.h"
#include "scenario.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>

static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;

static void nest(pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    CHECK(pthread_mutex_lock(outer) == 0 && pthread_mutex_lock(inner) == 0);
    CHECK(pthread_mutex_unlock(inner) == 0 && pthread_mutex_unlock(outer) == 0);
}

static void *lock(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    return NULL;
}

static void *unlock(void *mutex)
{
    CHECK(pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

static void set_up(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    CHECK(set(&attributes, value) == 0 && pthread_mutex_init(mutex, &attributes) == 0);
}

SCENARIO(new_locks_in_old_places)
{
    for (int round = 0; round < 4; round++) {
        pthread_mutex_t local[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
        nest(&local[round % 2], &local[1 - round % 2]);
        set_up(&a, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
        nest(round % 2 ? &a : &b, round % 2 ? &b : &a);
    }
}

SCENARIO(order_through_a_freed_lock)
{
    pthread_mutex_t *between = calloc(1, sizeof *between);
    nest(&a, between);
    nest(between, &b);
    free(between);
    nest(&b, &a);
}

SCENARIO(readers_in_both_orders)
{
    static pthread_rwlock_t locks[2];
    for (int first = 0; first < 2; first++) {
        pthread_rwlock_rdlock(&locks[first]);
        pthread_rwlock_rdlock(&locks[1 - first]);
        pthread_rwlock_rdlock(&locks[first]);
        for (int i = 0; i < 3; i++)
            CHECK(pthread_rwlock_unlock(&locks[(first + i) % 2]) == 0);
    }
}

SCENARIO(defined_answers)
{
    set_up(&a, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    CHECK(pthread_mutex_unlock(&a) == EPERM);
    lock(&a);
    CHECK(pthread_mutex_lock(&a) == EDEADLK);
    unlock(&a);
    set_up(&b, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    join_thread(start_thread(lock, &b));
    CHECK(pthread_mutex_lock(&b) == EOWNERDEAD && pthread_mutex_consistent(&b) == 0);
    unlock(&b);
}

static void lock_a(void)
{
    lock(&a);
}

static void unlock_a(void)
{
    unlock(&a);
}

SCENARIO(fork_with_locks)
{
    pthread_mutex_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    set_up(shared, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    pthread_atfork(lock_a, unlock_a, unlock_a);
    lock(shared);
    lock(&b);
    pid_t child = fork();
    if (child == 0) {
        pthread_mutex_destroy(&b);
        lock(shared);
        _exit(0);
    }
    // The runtime makes a series of timed waits, and looks for a deadlock after the second.
    AWAIT(is_blocked_on(child, (uintptr_t)shared));
    long waits = times_blocked(child);
    AWAIT(times_blocked(child) >= waits + 2 && is_blocked_on(child, (uintptr_t)shared));
    unlock(shared);
    unlock(&b);
    CHECK(wait_for(child) == 0);
}

static ucontext_t fiber, scheduler;

static void run_fiber(void)
{
    lock(&a);
    swapcontext(&fiber, &scheduler);
    unlock(&a);
    swapcontext(&fiber, &scheduler);
}

static void *resume_fiber(void *unused)
{
    swapcontext(&scheduler, &fiber);
    return unused;
}

SCENARIO(fiber_takes_its_lock_along)
{
    static char stack[1 << 18];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, run_fiber, 0);
    join_thread(start_thread(resume_fiber, NULL));
    join_thread(start_thread(resume_fiber, NULL));
    nest(&a, &b);
}

static void *leave_to_destructor(void *unused)
{
    pthread_key_t key;
    lock(&a);
    pthread_key_create(&key, (void (*)(void *))unlock);
    pthread_setspecific(key, &a);
    return unused;
}

SCENARIO(unlocked_by_thread_destructor)
{
    join_thread(start_thread(leave_to_destructor, NULL));
}

static void destroy_a(void)
{
    pthread_mutex_destroy(&a);
}

SCENARIO(held_at_process_exit)
{
    atexit(destroy_a);
    lock(&a);
}

SCENARIO(more_orders_than_the_graph_holds)
{
    enum { COUNT = 600 };
    static pthread_mutex_t locks[COUNT];
    for (int outer = COUNT; outer--;)
        for (int inner = outer + 1; inner < COUNT; inner++)
            nest(&locks[outer], &locks[inner]);
    for (int i = 0; i < 100; i++)
        lock(&locks[i]);
    for (int i = 0; i < 100; i++)
        unlock(&locks[i]);
}

static atomic_int turn;

static void *take_turns(void *me)
{
    for (int round = 0; round < 20; round++) {
        while (turn % 2 != (long)me)
            continue;
        nest(&a, &b);
        churn(2);
        turn++;
    }
    return NULL;
}

SCENARIO(spin_waits)
{
    pthread_t other = start_thread(take_turns, (void *)1);
    take_turns(0);
    join_thread(other);
}
