// Helpers for programs that leave frames without returning from them.
#pragma once

#include "scenario.h"

// Calls `leave` from under frames that are full of redzones.
static NOINLINE void descend(int depth, void (*leave)(void))
{
    char first[3], second[40], third[9];
    char *all[] = {first, second, third}, **kept = all;
    KEEP(kept);
    if (depth)
        descend(depth - 1, leave);
    else
        leave();
    KEEP(kept);
}

// Without checks of its own, it has no redzones and no fake frame: memset meets what was left.
__attribute__((no_sanitize_address)) static NOINLINE void sweep_stack(void)
{
    char area[12000], *kept = area;
    KEEP(kept);
    memset(kept, 0, sizeof area);
}

// Shows that the checks are still on.
static NOINLINE void overrun_local(void)
{
    char name[10];  // <- local allocated
    volatile char *kept = name;
    KEEP(kept);
    kept[WRONG_OR_RIGHT(10, 9)] = 1;  // <- local error
}
