// Programs to hunt in. Those with a mistake are correct with --fixed.
#include "scenario.h"

#include <new>
#include <signal.h>

static void *during_start_up = malloc(8);

SCENARIO(unchecked_malloc)
{
    CHECK(during_start_up);
    char *text = (char *)malloc(24);  // <- failed_allocation
    if (text || !is_fixed)
        *text = 0;  // <- error
    free(text);
}

SCENARIO(uncaught_bad_alloc)
{
    try {
        delete new int;  // <- thrown
    } catch (const std::bad_alloc &) {
        if (!is_fixed)
            abort();
    }
}

SCENARIO(print_failures)
{
    for (int i = 0; i < 200; i++) {
        void *block = calloc(1, 8);
        CHECK(write(1, block ? "." : "x", 1) == 1);
        free(block);
    }
}

SCENARIO(write_into_slack)
{
    char *text = (char *)malloc(13);
    text[WRONG_OR_RIGHT(13, 12)] = 0;  // <- slack error
    free(text);
}

SCENARIO(read_before_start)
{
    volatile char *text = (char *)calloc(1, 32);
    text[WRONG_OR_RIGHT(-1, 0)];
    free((void *)text);
}

SCENARIO(needs_aligned_blocks)
{
    void *block = malloc(13);
    CHECK((uintptr_t)block % 16 == 0);
    free(block);
}
