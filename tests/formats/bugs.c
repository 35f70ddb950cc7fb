#include "scenario.h"

SCENARIO(overrun)
{
    overrun();
}

SCENARIO(stale_read)
{
    stale_read();
}

SCENARIO(either_of_two)
{
    volatile char *block = malloc(16), *other = malloc(16);
    if (strcmp(arguments[2], "second") != 0)
        block[WRONG_OR_RIGHT(16, 0)] = 1;
    if (strcmp(arguments[2], "first") != 0)
        other[WRONG_OR_RIGHT(16, 0)] = 2;
    free((char *)block);
    free((char *)other);
}

SCENARIO(leak)
{
    char *block = malloc(40);
    KEEP(block);
    free(WRONG_OR_RIGHT(NULL, block));
    block = NULL;
    KEEP(block);
}

static NOINLINE void close_twice(void)
{
    int descriptor = dup(STDIN_FILENO);
    close(descriptor);
    if (!is_fixed)
        close(descriptor);
}

SCENARIO(close_twice_thrice)
{
    for (int i = 0; i < 3; i++)
        close_twice();
}

SCENARIO(serve)
{
    stale_read();
    puts("ready");
    fflush(stdout);
    pause();
}

static NOINLINE int odd(int depth);

static NOINLINE int even(int depth)
{
    return is_fixed ? 0 : odd(depth + 1) + 1;
}

static NOINLINE int odd(int depth)
{
    return even(depth + 1) + 1;
}

SCENARIO(recursion)
{
    even(0);
}
