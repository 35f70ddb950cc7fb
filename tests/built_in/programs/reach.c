// Pointers that are used long after their block has gone, or far from it.
#include "scenario.h"

#include <sanitizer/asan_interface.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static void use_after(size_t size, long count)
{
    volatile char *stale = malloc(size);        // <- allocated
    free(WRONG_OR_RIGHT((void *)stale, NULL));  // <- freed
    for (long i = 0; i < count; i++) {
        char *block = malloc(size);
        CHECK(block != stale);
        block[0] = 1;
        KEEP(block);
        free(block);
    }
    stale[0] = 1;  // <- error
    free((void *)stale);
}

SCENARIO(freed)
{
    use_after(atol(arguments[2]), atol(arguments[3]));
}

// How many later blocks it takes for an address to be used again.
SCENARIO(reuse)
{
    void *first = malloc(48), *block = first;
    long count = 0;
    do {
        free(block);
        block = malloc(48);
    } while (block != first && ++count < 200000);
    free(block);
    printf("%ld\n", count);
}

// SIZE DISTANCE, and then how many blocks of that size to free first.
SCENARIO(far_overrun)
{
    size_t size = atol(arguments[2]);
    volatile char *block = malloc(size);  // <- far allocated
    for (long i = 0; i < atol(arguments[4]); i++) {
        char *other = malloc(size);
        KEEP(other);
        free(other);
    }
    block[WRONG_OR_RIGHT(atol(arguments[3]), 0)] = 1;  // <- far error
    free((void *)block);
}

__attribute__((no_sanitize_address)) static NOINLINE int is_marked(uintptr_t shadow)
{
    return *(char *)shadow;
}

// Whatever a size's blocks have not used is poisoned or inaccessible, however many they are.
SCENARIO(unused_space)
{
    int pair[2];
    CHECK(pipe(pair) == 0);
    size_t scale, offset;
    __asan_get_shadow_mapping(&scale, &offset);
    static char *volatile kept[1 << 13];
    for (long count = 1; count <= 1 << 13; count++) {
        char *block = kept[count - 1] = malloc(700);
        block[0] = block[699] = 1;
        if (count & (count - 1) && count % 1001)
            continue;
        for (char *at = block + 700; (uintptr_t)at >> 21 == (uintptr_t)block >> 21; at += 4000) {
            CHECK(is_marked(((uintptr_t)at >> scale) + offset) ||
                  syscall(SYS_write, pair[1], at, 1) < 0);
        }
    }
}

static jmp_buf landing;
static volatile char *escaped;

static NOINLINE void leave(int jumps)
{
    char note[8];  // <- jumps allocated
    escaped = WRONG_OR_RIGHT(note, (char *)&errno);
    if (jumps)
        longjmp(landing, 1);
}

// Abandoned fake frames must not use up the supply.
SCENARIO(returned_after_many_jumps)
{
    for (volatile int round = 0; round < 40000; round++)
        if (!setjmp(landing))
            leave(1);
    leave(0);
    escaped[0] = 0;  // <- jumps error
}

// What the kernel maps where huge blocks were must not inherit their poison.
SCENARIO(mapped_after_huge_blocks)
{
    enum { BYTES = 64 << 20 };
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    for (int round = 0; round < 200; round++) {
        char *block = malloc(BYTES + 100);
        KEEP(block);
        free(block);
    }
    for (int round = 0; round < 20; round++) {
        void *area = mmap(NULL, BYTES, PROT_READ, flags, -1, 0);
        CHECK(area != MAP_FAILED && !__asan_region_is_poisoned(area, BYTES));
    }
}
