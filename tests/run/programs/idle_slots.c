// Frees a burst of blocks out of order, and allocates again.
#include "testing.h"

enum { COUNT = 200000, SIZE = 300, FEW = 5000 };
static long *blocks[COUNT];

static void allocate(long count, size_t size)
{
    for (long i = 0; i < count; i++) {
        blocks[i] = memset(malloc(size), 1, size);
        blocks[i][0] = i;
    }
}

static void free_scattered(long count)
{
    for (long i = 0; i < count; i++) {
        long number = i * 7919 % count;
        CHECK(blocks[number][0] == number);  // or its slot was handed out twice
        free(blocks[number]);
    }
}

// How many percent of a second burst follow their predecessor, and how many MB it adds.
static void second_burst(void)
{
    long before = memory_in_use(), in_order = 0;
    allocate(COUNT, SIZE);
    for (long i = 1; i < COUNT; i++)
        in_order += (uintptr_t)blocks[i] - (uintptr_t)blocks[i - 1] < 4096;
    printf("%ld %ld\n", in_order * 100 / COUNT, (memory_in_use() - before) / 1024);
    free_scattered(COUNT);
}

// How many MB are added by as much of another size, and then by small bursts of the first.
static void other_size(void)
{
    long before = memory_in_use();
    allocate(COUNT / 3, 3 * SIZE);
    long between = memory_in_use();
    for (int round = 0; round < 4 * COUNT / FEW; round++) {
        allocate(FEW, SIZE);
        free_scattered(FEW);
    }
    printf("%ld %ld\n", (between - before) / 1024, (memory_in_use() - between) / 1024);
}

int main(int argc, char **argv)
{
    allocate(COUNT, SIZE);
    free_scattered(COUNT);
    if (strcmp(argv[1], "second_burst") == 0)
        second_burst();
    else
        other_size();
}
