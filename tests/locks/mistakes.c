// Each scenario makes one mistake with a lock, or none with --fixed.
#include "scenario.h"

#include <signal.h>
#include <threads.h>

static pthread_mutex_t a = PTHREAD_MUTEX_INITIALIZER, b = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t meeting;

static void *unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);  // <- unlock_by_another_thread error
    return NULL;
}

static void *lock_and_unlock(void *mutex)
{
    pthread_mutex_lock(mutex);
    return unlock(mutex);
}

SCENARIO(unlock_by_another_thread)
{
    pthread_mutex_lock(&a);  // <- unlock_by_another_thread held
    if (is_fixed)
        unlock(&a);
    else
        join_thread(start_thread(unlock, &a));
    lock_and_unlock(&a);
}

SCENARIO(unlock_rwlock_twice)
{
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
    if (!is_fixed)
        pthread_rwlock_unlock(&table);  // <- unlock_rwlock_twice error
    pthread_rwlock_wrlock(&table);
    pthread_rwlock_unlock(&table);
}

SCENARIO(wait_without_mutex)
{
    if (is_fixed)
        pthread_mutex_lock(&a);
    pthread_cond_timedwait(&changed, &a, &(struct timespec){0});  // <- wait_without_mutex error
    pthread_mutex_unlock(&a);
}

SCENARIO(upgrade_read_lock)
{
    pthread_rwlock_rdlock(&table);  // <- upgrade_read_lock held
    if (is_fixed)
        pthread_rwlock_unlock(&table);
    pthread_rwlock_wrlock(&table);  // <- upgrade_read_lock error
    pthread_rwlock_unlock(&table);
}

SCENARIO(read_under_write_lock)
{
    pthread_rwlock_wrlock(&table);  // <- read_under_write_lock held
    if (!is_fixed)
        pthread_rwlock_rdlock(&table);  // <- read_under_write_lock error
    pthread_rwlock_unlock(&table);
}

SCENARIO(spin_twice)
{
    pthread_spinlock_t spin;
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&spin);  // <- spin_twice held
    if (!is_fixed)
        pthread_spin_lock(&spin);  // <- spin_twice error
    pthread_spin_unlock(&spin);
    pthread_spin_destroy(&spin);
}

SCENARIO(destroy_c11_mutex)
{
    mtx_t mutex;
    mtx_init(&mutex, mtx_plain);
    mtx_lock(&mutex);  // <- destroy_c11_mutex held
    if (is_fixed)
        mtx_unlock(&mutex);
    mtx_destroy(&mutex);  // <- destroy_c11_mutex error
}

SCENARIO(free_read_locked)
{
    pthread_rwlock_t *locks = calloc(3, sizeof *locks);  // <- free_read_locked allocated
    pthread_rwlock_rdlock(&locks[2]);                    // <- free_read_locked held
    if (is_fixed)
        pthread_rwlock_unlock(&locks[2]);
    free(locks);  // <- free_read_locked error
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&a);  // <- cancelled_in_wait error
    pthread_cleanup_push((void (*)(void *))unlock, &a);
    while (is_fixed)
        pthread_cond_wait(&changed, &a);
    pthread_cleanup_pop(0);
    for (;;)
        pthread_cond_wait(&changed, &a);
    return unused;
}

SCENARIO(cancelled_in_wait)
{
    pthread_t waiter = start_thread(wait_for_ever, NULL);
    pthread_cancel(waiter);
    join_thread(waiter);
}

static volatile int keeper;

static void *keep_lock(void *unused)
{
    pthread_detach(pthread_self());
    pthread_mutex_lock(&a);  // <- kept_by_detached_thread error
    keeper = gettid();
    return unused;
}

SCENARIO(kept_by_detached_thread)
{
    start_thread(keep_lock, NULL);
    while (!keeper || tgkill(getpid(), keeper, 0) == 0)
        usleep(1000);
    if (!is_fixed)
        pthread_mutex_destroy(&a);
}

static pthread_mutex_t ring[100];

static void take_pair(int first, int second)
{
    pthread_mutex_lock(&ring[first]);   // <- ring_of_100 held
    pthread_mutex_lock(&ring[second]);  // <- ring_of_100 error
    pthread_mutex_unlock(&ring[first]);
    pthread_mutex_unlock(&ring[second]);
}

static void *take_neighbours(void *place)
{
    take_pair((long)place, ((long)place + 1) % 100);
    return NULL;
}

// The twin has the same cycle, and one thread too few.
SCENARIO(ring_of_100)
{
    for (long place = 0; place < 100; place++) {
        if (place < WRONG_OR_RIGHT(1, 2))
            take_neighbours((void *)place);
        else
            join_thread(start_thread(take_neighbours, (void *)place));
    }
}

// Each digit is an order, from that lock to the next in a ring of four.
static void *take_orders(void *digits)
{
    for (const char *digit = digits; *digit; digit++)
        take_pair(*digit - '0', (*digit - '0' + 1) % 4);
    return NULL;
}

// The ring is whole from the first thread on. Only one way to share it out gives each an order.
SCENARIO(enough_threads_at_last)
{
    char *orders[] = {"1", "0123", "12", "12", WRONG_OR_RIGHT("0", "2")};
    for (int i = 0; i < 5; i++)
        join_thread(start_thread(take_orders, orders[i]));
}

static void under_gate(int is_gated, pthread_mutex_t *outer, pthread_mutex_t *inner)
{
    if (is_gated)
        pthread_rwlock_wrlock(&table);
    else
        pthread_rwlock_rdlock(&table);
    pthread_mutex_lock(outer);  // <- gate_is_only_read held
    pthread_mutex_lock(inner);  // <- gate_is_only_read error
    pthread_mutex_unlock(inner);
    pthread_mutex_unlock(outer);
    pthread_rwlock_unlock(&table);
}

static void *read_gate(void *unused)
{
    under_gate(0, &b, &a);
    return unused;
}

SCENARIO(gate_is_only_read)
{
    under_gate(1, &a, &b);
    join_thread(start_thread(read_gate, NULL));
    under_gate(is_fixed, &a, &b);
}

SCENARIO(join_while_holding)
{
    pthread_mutex_lock(&a);  // <- join_while_holding held
    pthread_t worker = start_thread(lock_and_unlock, &a);
    if (is_fixed)
        pthread_mutex_unlock(&a);
    pthread_join(worker, NULL);  // <- join_while_holding error
}

static void *dine(void *seat)
{
    static pthread_mutex_t forks[3];
    long left = (long)seat, right = (left + 1) % 3;
    pthread_mutex_lock(&forks[left]);  // <- three_diners held
    pthread_barrier_wait(&meeting);
    if (is_fixed)
        pthread_mutex_unlock(&forks[left]);
    pthread_mutex_lock(&forks[right]);  // <- three_diners error
    return unlock(&forks[right]);
}

SCENARIO(three_diners)
{
    pthread_barrier_init(&meeting, NULL, 3);
    pthread_t first = start_thread(dine, (void *)1), second = start_thread(dine, (void *)2);
    dine(0);
    join_thread(first);
    join_thread(second);
}

static void *hold_across_fork(void *unused)
{
    pthread_mutex_lock(&a);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unlock(&a);
}

SCENARIO(left_behind_by_fork)
{
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_t holder = start_thread(hold_across_fork, NULL);
    pthread_barrier_wait(&meeting);
    pid_t child = fork();
    if (child == 0) {
        if (is_fixed)
            pthread_mutex_init(&a, NULL);
        pthread_mutex_lock(&a);  // <- left_behind_by_fork error
        _exit(0);
    }
    pthread_barrier_wait(&meeting);
    join_thread(holder);
    wait_for(child);
}
