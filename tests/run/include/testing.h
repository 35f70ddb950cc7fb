// What every test program shares. A program makes its mistake unless its last argument is
// --fixed, which turns it into its correct twin. The choice is made at run time, so the optimiser
// can neither see the bug nor delete it.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define WRONG_OR_RIGHT(wrong, right) (is_fixed ? (right) : (wrong))
// Makes the optimiser assume that `value`, and whatever it points to, is used and changed.
#define KEEP(value) __asm__ volatile("" : "+r"(value) : : "memory")
#define CHECK(condition) exit_unless(condition, 1, "check failed", #condition, __LINE__)
// Skips the test where the machine or the user's rights do not allow its set-up.
#define NEED(condition) exit_unless(condition, 77, "not possible here", #condition, __LINE__)

static volatile int is_fixed;

__attribute__((constructor)) static void choose_twin(int argc, char **argv)
{
    is_fixed = strcmp(argv[argc - 1], "--fixed") == 0;
}

static inline void exit_if(int failed, int status, const char *what, const char *text, int line)
{
    if (!failed)
        return;
    fprintf(stderr, "%s: %s (line %d, errno %d)\n", what, text, line, errno);
    _exit(status);
}
#define exit_unless(condition, ...) exit_if(!(condition), __VA_ARGS__)

static inline int done(void)
{
    puts("done");
    return 0;
}

// For a block that the program never frees, and that must not count as a leak.
static inline void *keep_until_exit(void *block)
{
    static void *volatile kept[1024];
    static size_t count;
    size_t place = __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    CHECK(place < sizeof kept / sizeof *kept);
    return kept[place] = block;
}

static inline size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static inline int all_bytes_are(const void *block, size_t size, unsigned char value)
{
    for (size_t i = 0; i < size; i++)
        if (((const unsigned char *)block)[i] != value)
            return 0;
    return 1;
}

// Allocates, writes and frees `count` small blocks, one at a time.
static inline void churn(long count)
{
    for (long i = 0; i < count; i++) {
        char *block = (char *)malloc(16 + i % 100);
        CHECK(block);
        block[0] = 1;
        KEEP(block);
        free(block);
    }
}

static inline pthread_t start_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

// The child's status as waitpid gives it: 0 for success.
static inline int wait_for(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

// In KiB. A figure that is missing or 0 would pass every limit, so it fails the test.
static inline long memory_figure(const char *name)
{
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    long amount = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, name, strlen(name)) == 0)
            amount = atol(line + strlen(name));
    fclose(status);
    CHECK(amount > 0);
    return amount;
}

// Resident memory plus page tables, in KiB.
static inline long memory_in_use(void)
{
    return memory_figure("VmRSS:") + memory_figure("VmPTE:");
}
