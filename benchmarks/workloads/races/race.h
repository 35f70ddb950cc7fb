// Each program here has one race that a native run almost never loses, and exits with 1 if it
// notices the result. With --fixed it is correct.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static bool is_fixed;

__attribute__((constructor)) static void choose_twin(int argc, char **argv)
{
    is_fixed = strcmp(argv[argc - 1], "--fixed") == 0;
}

// Stands for the computation that usually keeps two threads apart.
static inline void work_for(long microseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
           microseconds);
}

static inline pthread_t start(void *(*function)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL))
        exit(2);
    return thread;
}

static inline int verdict(bool is_right)
{
    puts(is_right ? "done" : "wrong");
    return !is_right;
}
