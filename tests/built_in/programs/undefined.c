// Mistakes for UBSan. The comment over each gives its check, and a value that must be shown.
#include "scenario.h"

#include <limits.h>

static volatile int sink;

static NOINLINE int add(int a, int b)
{
    return a + b;  // <- overflow error
}

// check: signed-integer-overflow 2147483647 + 7
SCENARIO(overflow)
{
    for (int round = 0; round < 3; round++)
        sink = add(INT_MAX, WRONG_OR_RIGHT(7, -7));  // <- overflow error
}

// check: invalid-shift-exponent 40
SCENARIO(shift)
{
    int distance = WRONG_OR_RIGHT(40, 4);
    sink = 1 << distance;  // <- shift error
}

// check: out-of-bounds-index index 5
SCENARIO(member_index)
{
    struct {
        int cells[4], more[4];
    } table = {{0}, {0}};
    int index = WRONG_OR_RIGHT(5, 3);
    sink = table.cells[index];  // <- member_index error
}

// check: misaligned-pointer-use 4 byte alignment
SCENARIO(misaligned)
{
    static long words[2];
    int *place = (int *)((char *)words + WRONG_OR_RIGHT(1, 4));
    sink = *place;  // <- misaligned error
}

// UBSan prints the bytes on both sides of the address, and some are outside the block.
SCENARIO(misaligned_in_block)
{
    char *block = calloc(8, 1);
    sink = *(int *)(block + WRONG_OR_RIGHT(1, 4));
    free(block);
}

SCENARIO(two_on_a_line)
{
    int large = WRONG_OR_RIGHT(INT_MAX, 1);
    sink = (large + 1) ^ (1 << large);
}

SCENARIO(then_overrun)
{
    sink = add(INT_MAX, 1);
    overrun();
}

SCENARIO(then_null)
{
    sink = add(INT_MAX, 1);
    sink = *(volatile int *)16;
}

SCENARIO(quotes_and_aborts)
{
    static char line[] = "ubsan: add-overflow\n";
    CHECK(write(STDERR_FILENO, line, strlen(line)) > 0);
    abort();
}

#ifdef HAS_OWN_MONITOR
void __ubsan_on_report(void)
{
    puts("monitor");
}
#endif
