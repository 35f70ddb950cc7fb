// locking pair|nested|threaded-pair: prints the nanoseconds of one uncontended lock and unlock.
// locking bank [TRANSFERS]: four threads move money between accounts, each under two locks.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ACCOUNTS = 64, THREADS = 4, PAIRS = 10000, ROUNDS = 1000 };

static struct account {
    _Alignas(64) pthread_mutex_t lock;
    long balance;
} * accounts;

static int transfers = 1000000;

static void *transfer(void *seed)
{
    unsigned state = (unsigned)(size_t)seed;
    for (int i = 0; i < transfers / THREADS; i++) {
        int first = rand_r(&state) % (ACCOUNTS - 1);
        int second = first + 1 + rand_r(&state) % (ACCOUNTS - 1 - first);
        pthread_mutex_lock(&accounts[first].lock);
        pthread_mutex_lock(&accounts[second].lock);
        accounts[first].balance--;
        accounts[second].balance++;
        pthread_mutex_unlock(&accounts[second].lock);
        pthread_mutex_unlock(&accounts[first].lock);
    }
    return NULL;
}

static void run_bank(void)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, transfer, (void *)(i + 1));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", accounts[0].balance);
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void *time_pairs(void *lock)
{
    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        for (int i = 0; i < PAIRS; i++) {
            pthread_mutex_lock(lock);
            pthread_mutex_unlock(lock);
        }
        double each = (now_ns() - start) / PAIRS;
        best = each < best ? each : best;
    }
    printf("%.2f\n", best);
    return NULL;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "bank";
    accounts = aligned_alloc(64, ACCOUNTS * sizeof *accounts);
    for (int i = 0; i < ACCOUNTS; i++)
        accounts[i] = (struct account){PTHREAD_MUTEX_INITIALIZER, 0};
    if (strcmp(mode, "bank") == 0) {
        transfers = argc > 2 ? atoi(argv[2]) : transfers;
        run_bank();
    } else if (strcmp(mode, "threaded-pair") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, time_pairs, &accounts[0].lock);
        pthread_join(thread, NULL);
    } else if (strcmp(mode, "nested") == 0) {
        pthread_mutex_lock(&accounts[1].lock);
        time_pairs(&accounts[0].lock);
        pthread_mutex_unlock(&accounts[1].lock);
    } else {
        time_pairs(&accounts[0].lock);
    }
    free(accounts);
}
