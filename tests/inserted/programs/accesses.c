// Mistakes that no guard page can see. Each ACCESS names the kind, the block's size, the offset of
// the first bad byte, and how the message begins.
#include <immintrin.h>
#include <time.h>

#include "scenario.h"

// A marked statement must stay on one line.
// clang-format off
#define ACCESS(name, ...) SCENARIO(name)

typedef uint32_t __attribute__((aligned(1))) loose_int;

static NOINLINE char *block_of(size_t size)
{
    return keep_until_exit(calloc(1, size));  // <- allocated
}

static NOINLINE char *freed_block_of(size_t size)
{
    char *block = block_of(size);
    free(WRONG_OR_RIGHT(block, NULL));
    return block;
}

ACCESS(read_past_end, heap-buffer-overflow, 13, 13, read of 1 byte)
{
    ((volatile char *)block_of(13))[WRONG_OR_RIGHT(13, 12)];  // <- read_past_end error
}

ACCESS(read_before_start, heap-buffer-underflow, 13, -1, read of 1 byte)
{
    ((volatile char *)block_of(13))[WRONG_OR_RIGHT(-1, 0)];  // <- read_before_start error
}

ACCESS(read_across_end, heap-buffer-overflow, 13, 13, read of 4 bytes)
{
    *(volatile loose_int *)(block_of(13) + WRONG_OR_RIGHT(10, 9));  // <- read_across_end error
}

ACCESS(read_across_start, heap-buffer-underflow, 13, -1, read of 4 bytes)
{
    *(volatile loose_int *)(block_of(13) - WRONG_OR_RIGHT(1, 0));  // <- read_across_start error
}

// The twin's aligned read reaches past the end too, as compilers' and libraries' do.
ACCESS(aligned_write_across_end, heap-buffer-overflow, 13, 13, write of 4 bytes)
{
    volatile int *last = (int *)(block_of(13) + 12);
    is_fixed ? *last : (*last = 1);  // <- aligned_write_across_end error
}

ACCESS(update_across_end, heap-buffer-overflow, 13, 13, read of 4 bytes)
{
    int *last = (int *)(block_of(13) + WRONG_OR_RIGHT(12, 8));
    __asm__ volatile("mov (%0), %%eax; inc %%eax; mov %%eax, (%0)" : : "r"(last) : "rax");  // <- update_across_end error
}

ACCESS(read_beyond_neighbours, heap-buffer-overflow, 13, 200, read of 1 byte)
{
    churn(10);
    ((volatile char *)block_of(13))[WRONG_OR_RIGHT(200, 0)];  // <- read_beyond_neighbours error
}

ACCESS(nearer_to_a_neighbour, heap-buffer-underflow, 64, -16, read of 8 bytes)
{
    free(block_of(64));
    volatile long *volatile numbers = (long *)block_of(64);
    numbers[WRONG_OR_RIGHT(-2, 0)];  // <- nearer_to_a_neighbour error
}

ACCESS(read_while_flags_are_live, heap-buffer-overflow, 13, 13, read of 1 byte)
{
    char *last = block_of(13) + WRONG_OR_RIGHT(12, 11);
    __asm__ volatile("stc; lea 1(%0), %0; adc (%0), %%al" : "+r"(last) : : "rax");  // <- read_while_flags_are_live error
}

ACCESS(repeated_store, heap-buffer-overflow, 100, 100, write of 104 bytes)
{
    char *block = block_of(100);
    size_t count = WRONG_OR_RIGHT(13, 12);
    __asm__ volatile("rep stosq" : "+D"(block), "+c"(count) : "a"(0) : "memory");  // <- repeated_store error
}

ACCESS(repeated_copy_downwards, heap-buffer-underflow, 100, -1, read of 101 bytes)
{
    char copy[200], *to = copy + 199, *from = block_of(100) + 99;
    size_t count = WRONG_OR_RIGHT(101, 100);
    __asm__ volatile("std; rep movsb; cld" : "+D"(to), "+S"(from), "+c"(count) : : "memory");  // <- repeated_copy_downwards error
}

// Both of its ends are in live blocks, if they are light.
ACCESS(vector_over_a_redzone, heap-buffer-overflow, 16, 16, read of 32 bytes)
{
    NEED(__builtin_cpu_supports("avx"));
    char *block = block_of(WRONG_OR_RIGHT(16, 40)), *next = block_of(16);
    __asm__ volatile("vmovdqu 8(%0), %%ymm0" : : "r"(block), "r"(next) : "xmm0");  // <- vector_over_a_redzone error
}

static const int LANES[] = {-1, -1, -1, -1, 0, 0, 0, 0, 0};

ACCESS(masked_lane, heap-buffer-overflow, 12, 12, read of 16 bytes)
{
    NEED(__builtin_cpu_supports("avx2"));
    char *block = block_of(12);
    __asm__ volatile("vmovdqu (%0), %%ymm9" : : "r"(LANES + WRONG_OR_RIGHT(0, 1)) : "xmm9");
    __asm__ volatile("vpmaskmovd (%0), %%ymm9, %%ymm0" : : "r"(block) : "xmm0");  // <- masked_lane error
}

ACCESS(masked_bit, heap-buffer-overflow, 13, 13, write of 14 bytes)
{
    NEED(__builtin_cpu_supports("avx512bw"));
    char *block = block_of(13);
    __asm__ volatile("kmovq %0, %%k3" : : "r"(WRONG_OR_RIGHT(0x3fffL, 0x1fffL)));
    __asm__ volatile("vmovdqu8 %%zmm0, (%0) %{%%k3%}" : : "r"(block) : "memory");  // <- masked_bit error
}

static void set_mask(long bits)
{
    NEED(__builtin_cpu_supports("avx512bw"));
    __asm__ volatile("kmovq %0, %%k3" : : "r"(bits));
}

// The instruction holds the displacement as a count of operands.
ACCESS(masked_narrowing, heap-buffer-overflow, 45, 45, write of 14 bytes)
{
    char *block = block_of(45);
    set_mask(WRONG_OR_RIGHT(0x3fff, 0x1fff));
    __asm__ volatile("vpmovdb %%zmm0, 32(%0) %{%%k3%}" : : "r"(block) : "memory");  // <- masked_narrowing error
}

ACCESS(compressed_store, heap-buffer-overflow, 12, 12, write of 16 bytes)
{
    char *block = block_of(12);
    set_mask(WRONG_OR_RIGHT(0x8411, 0x8401));
    __asm__ volatile("vpcompressd %%zmm0, (%0) %{%%k3%}" : : "r"(block) : "memory");  // <- compressed_store error
}

ACCESS(masked_arithmetic, heap-buffer-overflow, 24, 24, read of 24 bytes)
{
    char *block = block_of(24), *aligned;
    CHECK(posix_memalign((void **)&aligned, 64, 24) == 0);
    set_mask(0xffff);  // An aligned load, of which the compiler has made an operand.
    __asm__ volatile("vpcmpeqd (%0), %%zmm0, %%k2 %{%%k3%}" : : "r"(keep_until_exit(aligned)));
    set_mask(WRONG_OR_RIGHT(0x3f, 0x1f));
    __asm__ volatile("vaddps 4(%0), %%zmm0, %%zmm0 %{%%k3%}" : : "r"(block) : "xmm0");  // <- masked_arithmetic error
}

ACCESS(broadcast_element, heap-buffer-overflow, 12, 12, read of 4 bytes)
{
    NEED(__builtin_cpu_supports("avx512f"));
    char *block = block_of(12) + WRONG_OR_RIGHT(4, 0);
    __asm__ volatile("vaddps 8(%0)%{1to16%}, %%zmm0, %%zmm0" : : "r"(block) : "xmm0");  // <- broadcast_element error
}

ACCESS(freed_among_many, heap-use-after-free, 40, 8, read of 8 bytes)
{
    for (int i = 0; i < 50000; i++)
        free(calloc(1, 40));
    ((volatile long *)freed_block_of(40))[1];  // <- freed_among_many error
}

ACCESS(end_of_large_freed_block, heap-use-after-free, 90000, 89999, read of 1 byte)
{
    ((volatile char *)freed_block_of(90000))[89999];  // <- end_of_large_freed_block error
}

ACCESS(inside_libc, heap-use-after-free, 8, 0, read of 8 bytes)
{
    struct tm parts;
    gmtime_r((time_t *)freed_block_of(8), &parts);  // <- inside_libc error
}

static void *read_past_end_of(void *block)
{
    ((volatile char *)block)[WRONG_OR_RIGHT(13, 12)];  // <- in_a_thread error
    return NULL;
}

ACCESS(in_a_thread, heap-buffer-overflow, 13, 13, read of 1 byte)
{
    join_thread(start_thread(read_past_end_of, block_of(13)));
}

// The twin only has data that looks like a redzone.
ACCESS(among_the_pattern, heap-buffer-overflow, 1001, 1001, read of 1 byte)
{
    volatile char *block = memset(block_of(1001), 0xdb, 1001);
    for (int i = 0; i < WRONG_OR_RIGHT(1002, 1001); i++)
        block[i];  // <- among_the_pattern error
}

SCENARIO(overwritten_pattern)
{
    volatile char *block = block_of(13), *stale = freed_block_of(40);
    for (int i = 0; i < 3; i++)
        block[WRONG_OR_RIGHT(13, 12)] = 'x';
    CHECK(block[WRONG_OR_RIGHT(13, 12)] == 'x');
    stale[0] = 'y';
    CHECK(stale[0] == 'y');
    stale[1];
}

SCENARIO(long_after_a_bad_write)
{
    volatile char *block = block_of(13);
    block[WRONG_OR_RIGHT(13, 12)] = 'x';
    for (long i = 0; i < 6000000; i++)
        block[i % 13]++;
    block[WRONG_OR_RIGHT(14, 12)];
}
