// Two known bugs, for programs that test something else and then ask: is protection still on?
// A guard page or an inserted check stops each at its line. harness.py knows their numbers.
#pragma once

#include "testing.h"

static NOINLINE char *block_to_overrun(void)
{
    return (char *)malloc(48);  // <- overrun allocated
}

static NOINLINE void overrun_block(volatile char *block)
{
    block[WRONG_OR_RIGHT(48, 47)] = 1;  // <- overrun error
}

static NOINLINE void overrun(void)
{
    char *block = block_to_overrun();
    overrun_block(block);
    free(block);
}

static NOINLINE char *stale_block(void)
{
    char *block = (char *)calloc(1, 80);  // <- stale allocated
    free(WRONG_OR_RIGHT(block, NULL));    // <- stale freed
    return WRONG_OR_RIGHT(block, (char *)keep_until_exit(block));
}

static NOINLINE void read_stale_block(volatile char *block)
{
    char byte = block[8];  // <- stale error
    KEEP(byte);
}

static NOINLINE void stale_read(void)
{
    read_stale_block(stale_block());
}
