// Programs for the tests of options and exit statuses.
#include "scenario.h"

SCENARIO(overrun)
{
    overrun();
}

SCENARIO(repeated)
{
    for (int i = 0; i < 5; i++)
        overrun();
    for (int i = 0; i < 3; i++)
        stale_read();
}

SCENARIO(two_sites)
{
    overrun();
    volatile char *other = malloc(16);
    other[16] = 1;
}

SCENARIO(wrong_calls)
{
    char *block = malloc(10), local[4];
    for (int i = 0; i < 4; i++)
        strcpy(block, "0123456789");
    free(local);
    free(block);
    free(block);
    churn(100);
}

SCENARIO(overrun_then_crash)
{
    overrun();
    *(volatile char *)NULL = 1;
}

SCENARIO(overrun_then_fail)
{
    overrun();
    exit(3);
}

SCENARIO(rare_site_among_hot_ones)
{
    churn(300000);
    overrun();
}

SCENARIO(hot_site_with_a_late_mistake)
{
    for (int i = 1; i <= 20000; i++) {
        volatile char *name = malloc(21);  // <- allocated
        name[i == 20000 ? 21 : 20] = 0;    // <- error
        free((void *)name);
    }
}

SCENARIO(fill_patterns)
{
    for (size_t size = 1; size < 5000; size = size * 3 + 1) {
        char *block = malloc(size);
        CHECK(all_bytes_are(block, size, 0xAA));
        block = realloc(memset(block, 1, size), 2 * size);
        CHECK(all_bytes_are(block, size, 1) && all_bytes_are(block + size, size, 0xAA));
        free(block);
    }
}

SCENARIO(read_freed_light_block)
{
    char *block = calloc(1, 40);
    free(block);
    CHECK(all_bytes_are(block, 40, 0x55));
}
