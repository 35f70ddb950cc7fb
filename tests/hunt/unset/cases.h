// A program made of `CASE(name) { ... }` functions. Its first argument picks one, or with "all"
// each runs in a process of its own.
#pragma once

#include "testing.h"

#include <fcntl.h>

// What the correct twin does, and the mistaken one leaves out.
#define FIX(...)         \
    do {                 \
        if (is_fixed) {  \
            __VA_ARGS__; \
        }                \
    } while (0)
// The optimiser must take the object as it finds it in memory.
#define ESCAPE(object) __asm__ volatile("" : : "r"(&(object)) : "memory")

static struct {
    const char *name;
    void (*run)(void);
} cases[100];
static int case_count;

#define CASE(name_)                                              \
    static NOINLINE void name_(void);                            \
    __attribute__((constructor)) static void offer_##name_(void) \
    {                                                            \
        cases[case_count].name = #name_;                         \
        cases[case_count++].run = name_;                         \
    }                                                            \
    static void name_(void)

// As if it came from another file.
static NOINLINE void *allocate(size_t size)
{
    void *block = malloc(size);  // <- allocated
    KEEP(block);
    return block;
}

static NOINLINE int input(int value)
{
    KEEP(value);
    return value;
}

static inline int open_nowhere(void)
{
    return open("/dev/null", O_WRONLY);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    for (int i = 0; i < case_count; i++) {
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
        if (strcmp(argv[1], "all") != 0)
            continue;
        if (fork() == 0) {
            cases[i].run();
            fflush(stdout);
            _exit(0);
        }
        wait(NULL);
    }
    return done();
}
