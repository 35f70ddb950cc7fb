// Runs each pair of functions from sequences.py on the same states, and compares what they leave.
// With an argument, a timer interrupts them all the while. Its handler changes nothing.
#include <signal.h>
#include <sys/time.h>

#include "testing.h"

#ifndef PATTERN
#define PATTERN 0xdb
#endif

enum { BUFFER_BYTES = 4096, RED_ZONE_WORDS = 16 };
enum { RBX = 3, RSP, RBP, RSI, RDI, R12 = 12, R15 = 15 };
enum { COMPARED_FLAGS = 0x8c5 | 0x400 };  // all but AF, which many instructions leave undefined

struct state {
    uint64_t registers[16], flags, global, vectors[8];
} state;
uint64_t shared_global, rounds_left;
void (*function_in_hand)(void);
extern void (*const pairs[][2])(void);
void enter(void);

#define EACH(apply)                                                                             \
    apply(rax, 0) apply(rcx, 1) apply(rdx, 2) apply(rbx, 3) apply(rbp, 5) apply(r8, 8)          \
        apply(r9, 9) apply(r10, 10) apply(r11, 11) apply(r12, 12) apply(r13, 13) apply(r14, 14) \
            apply(r15, 15)
#define LOAD(name, number) "mov state+8*" #number "(%rip), %" #name "\n"
#define STORE(name, number) "mov %" #name ", state+8*" #number "(%rip)\n"
#define EACH_VECTOR(apply) apply(0) apply(1) apply(2) apply(3)
#define LOAD_VECTOR(number) "movups state+144+16*" #number "(%rip), %xmm" #number "\n"
#define STORE_VECTOR(number) "movups %xmm" #number ", state+144+16*" #number "(%rip)\n"

// clang-format off
__asm__(".text\n"
        "enter: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        // What lies below the stack pointer is read too, at any depth of calls.
        "lea -512(%rsp), %rsp; mov %rsp, %rdi; mov $64, %ecx; xor %eax, %eax; rep stosq\n"
        "lea 512(%rsp), %rsp\n"
        "push state+128(%rip); popfq\n"
        EACH(LOAD) EACH_VECTOR(LOAD_VECTOR)
        "call *function_in_hand(%rip)\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
        ".globl keep_state; keep_state:\n"
        EACH(STORE) EACH_VECTOR(STORE_VECTOR)
        "pushfq; pop state+128(%rip); ret\n");
// clang-format on

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return *seed ^ *seed >> 29;
}

// Much of the data holds the pattern, which sends checks down the slow path.
static struct state run(void (*function)(void), uint64_t seed, unsigned char *buffer)
{
    for (size_t i = 0; i < BUFFER_BYTES; i += 8) {
        uint64_t word =
            next_random(&seed) & 0x100 ? next_random(&seed) : PATTERN * 0x0101010101010101u;
        __builtin_memcpy(buffer + i, &word, 8);
    }
    for (size_t i = 0; i < sizeof state / 8; i++)
        ((uint64_t *)&state)[i] = next_random(&seed) >> next_random(&seed) % 64;
    state.flags &= 0x8c5;
    state.registers[RBX] = state.registers[RBP] = state.registers[R12] = (uintptr_t)buffer + 512;
    state.registers[R15] %= 256;
    shared_global = state.global;
    function_in_hand = function;
    // The state has only the lower halves, and a libc that uses AVX-512 leaves the upper as they
    // are.
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vzeroupper");
    enter();
    state.global = shared_global;
    state.flags &= COMPARED_FLAGS;
    return state;
}

static volatile long interruptions;

static void count(int number)
{
    interruptions++;
}

int main(int argc, char **argv)
{
    static unsigned char expected_bytes[BUFFER_BYTES];
    unsigned char *buffer = malloc(BUFFER_BYTES);
    if (argc > 1) {
        signal(SIGALRM, count);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 40}, {0, 40}}, NULL);
    }
    uint64_t seed = 0;
    do {
        for (size_t i = 0; pairs[i][0]; i++) {
            struct state expected = run(pairs[i][0], ++seed, buffer);
            memcpy(expected_bytes, buffer, BUFFER_BYTES);
            struct state got = run(pairs[i][1], seed, buffer);
            if (memcmp(&got, &expected, sizeof got) ||
                memcmp(expected_bytes, buffer, BUFFER_BYTES)) {
                printf("function %zu differs, from state %lu\n", i, seed);
                return 1;
            }
        }
    } while (argc > 1 ? interruptions < atol(argv[1]) : seed < 10000);
    free(buffer);
    return done();
}
