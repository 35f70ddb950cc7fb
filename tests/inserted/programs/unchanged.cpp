// Correct programs that look at their own code or state. Each scenario ends with a mistake that
// only an inserted check can see, unless it may make redzone give the code back.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include <stdexcept>

#include "scenario.h"

#define MAY_GIVE_BACK(name) SCENARIO(name)
#define PC(context) ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]

static NOINLINE void read_past_odd_size(void)
{
    char byte =
        ((volatile char *)keep_until_exit(calloc(1, 13)))[WRONG_OR_RIGHT(13, 12)];  // <- error
    KEEP(byte);
}

extern "C" {
// Adds up its block until `*stop`. rbx is always 0, and the flags are live at one of its loads.
void spin(const unsigned char *block, volatile int *stop);
long load(const long *from);
int divide(const int *by);
}
__asm__(".text\n"
        "spin: .cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; xor %ebx, %ebx\n"
        "1: mov $7, %ecx; add (%rdi), %rax; stc; lea 8(%rdi), %rdx; adc (%rdx), %rax\n"
        "cmpl $0, (%rsi); je 1b\n"
        "pop %rbx; .cfi_adjust_cfa_offset -8; ret; .cfi_endproc\n"
        ".balign 16; load: .cfi_startproc; mov $5, %eax; xor %edx, %edx\n"
        "mov (%rdi), %rax; add $1, %rax; ret; .cfi_endproc\n"
        ".balign 16; divide: .cfi_startproc; mov $5, %eax; cltd; idivl (%rdi); ret; .cfi_endproc");
enum { SPIN_BYTES = 27, SPIN_BRANCH_AT = 22 };
enum { LOAD_AT = 7, LOAD_BYTES = 3, DIVISION_AT = 6, DIVISION_BYTES = 2 };

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags = 0)
{
    struct sigaction action = {}, seen;
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(number, &action, NULL) == 0 && sigaction(number, NULL, &seen) == 0);
    CHECK(seen.sa_sigaction == handler);
}

static void tick_every(long microseconds)
{
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static unsigned char *block_of_the_pattern(void)
{
    return (unsigned char *)memset(keep_until_exit(malloc(16)), 0xdb, 16);
}

static volatile int samples, must_stop, is_spinning;
static greg_t spinning_sp;

static void sample(int, siginfo_t *, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    size_t offset = PC(context) - (greg_t)spin;
    if (must_stop || (!spinning_sp && (offset < 8 || offset >= SPIN_BYTES - 2)))
        return;
    spinning_sp = spinning_sp ? spinning_sp : registers[REG_RSP];
    CHECK(offset < SPIN_BYTES && registers[REG_RSP] == spinning_sp);
    CHECK(registers[REG_RCX] == 7 && registers[REG_RBX] == 0);
    void *frames[8];
    int count = backtrace(frames, 8), found = 0;
    for (int i = 0; i + 1 < count; i++)
        found |= frames[i] == (void *)PC(context);
    CHECK(found);
    must_stop = ++samples == 5000;
}

SCENARIO(profiler_sees_only_original_states)
{
    void *frame;
    backtrace(&frame, 1);  // The first call loads a library.
    handle(SIGALRM, sample);
    tick_every(100);
    spin(block_of_the_pattern(), &must_stop);
    tick_every(0);
    read_past_odd_size();
}

static void spoil_vectors(int, siginfo_t *, void *)
{
    __asm__ volatile("vpxord %zmm20, %zmm20, %zmm20; kxorq %k2, %k2, %k2");
    samples++;
}

SCENARIO(slow_path_keeps_vectors_and_masks)
{
    NEED(__builtin_cpu_supports("avx512bw"));
    unsigned char *block = block_of_the_pattern();
    handle(SIGALRM, spoil_vectors);
    tick_every(100);
    while (samples < 500) {
        unsigned long equal;
        __asm__ volatile("kmovq %2, %%k2; vmovdqu8 (%1), %%zmm20 %{%%k2%}%{z%}\n"
                         "vpbroadcastb (%1), %%zmm3; vpcmpeqb (%1), %%zmm3, %%k2 %{%%k2%}\n"
                         "vpcmpeqb %%zmm20, %%zmm3, %%k2 %{%%k2%}; kmovq %%k2, %0; vzeroupper"
                         : "=r"(equal)
                         : "r"(block), "r"(0xffffL)
                         : "xmm3", "memory");
        CHECK(equal == 0xffff);
    }
    tick_every(0);
    read_past_odd_size();
}

static void skip_load(int, siginfo_t *info, void *context)
{
    CHECK(PC(context) == (greg_t)load + LOAD_AT && info->si_addr == (void *)8);
    PC(context) += LOAD_BYTES;
}

static void skip_division(int, siginfo_t *info, void *context)
{
    CHECK(PC(context) == (greg_t)divide + DIVISION_AT && info->si_addr == (void *)PC(context));
    PC(context) += DIVISION_BYTES;
}

MAY_GIVE_BACK(handlers_skip_instructions)
{
    handle(SIGSEGV, skip_load);
    handle(SIGFPE, skip_division);
    CHECK(load((long *)8) == 6);
    CHECK(divide((int *)keep_until_exit(calloc(1, 4))) == 5);
}

static char *protected_page;

static void unprotect(int, siginfo_t *info, void *context)
{
    enum { WAS_WRITE = 2 };
    CHECK(info->si_addr == protected_page + 8);
    CHECK(((ucontext_t *)context)->uc_mcontext.gregs[REG_ERR] & WAS_WRITE);
    mprotect(protected_page, page_size(), PROT_READ | PROT_WRITE);
    samples++;
}

MAY_GIVE_BACK(write_barrier_sees_each_write_once)
{
    protected_page = (char *)mmap(NULL, page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, unprotect);
    ((volatile long *)protected_page)[1] = 3;
    CHECK(samples == 1);
}

static void resume_by_setcontext(int, siginfo_t *, void *context)
{
    // setcontext restores neither rax nor the flags, which matter only to the loop's branch.
    greg_t offset = PC(context) - (greg_t)spin;
    if (offset >= 8 && offset < SPIN_BRANCH_AT && !must_stop) {
        must_stop = ++samples == 20;
        ucontext_t resumed;
        getcontext(&resumed);
        memcpy(resumed.uc_mcontext.gregs, ((ucontext_t *)context)->uc_mcontext.gregs,
               sizeof(gregset_t));
        sigemptyset(&resumed.uc_sigmask);
        setcontext(&resumed);
    }
}

SCENARIO(handler_leaves_by_setcontext)
{
    handle(SIGALRM, resume_by_setcontext);
    tick_every(100);
    spin(block_of_the_pattern(), &must_stop);
    tick_every(0);
    read_past_odd_size();
}

static void throw_from_handler(int, siginfo_t *, void *)
{
    throw std::runtime_error("fault");
}

static NOINLINE int first_of(const volatile int *numbers)
{
    try {
        return *numbers;
    } catch (const std::runtime_error &) {
        return -1;
    }
}

MAY_GIVE_BACK(fault_becomes_an_exception)
{
    handle(SIGSEGV, throw_from_handler, SA_NODEFER);
    const int *none = NULL;
    KEEP(none);
    CHECK(first_of(none) == -1);
}

static void *spin_until_cancelled(void *block)
{
    struct cleanup {
        ~cleanup()
        {
            samples++;
        }
    } cleanup;
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    is_spinning = 1;
    spin((unsigned char *)block, &must_stop);
    return NULL;
}

SCENARIO(asynchronous_cancellation_runs_destructors)
{
    for (int i = 1; i <= 20; i++) {
        is_spinning = 0;
        pthread_t thread = start_thread(spin_until_cancelled, block_of_the_pattern());
        while (!is_spinning)
            usleep(100);
        CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
        CHECK(samples == i);
    }
    read_past_odd_size();
}

static void *read_until_cancelled(void *)
{
    struct cleanup {
        ~cleanup()
        {
            samples++;
        }
    } cleanup;
    char byte;
    for (is_spinning = 1;;)
        CHECK(read(-1, &byte, 0) < 0);
}

// libc makes cancellation asynchronous around each call that may wait.
SCENARIO(deferred_cancellation_runs_destructors)
{
    for (int i = 1; i <= 1000; i++) {
        is_spinning = 0;
        pthread_t thread = start_thread(read_until_cancelled, NULL);
        while (!is_spinning)
            usleep(20);
        CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
        CHECK(samples == i);
    }
    read_past_odd_size();
}

extern "C" void yield_to_nobody(void);
__asm__(".text; yield_to_nobody: ret $128");

static void inject_call(int, siginfo_t *, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    *(greg_t *)(registers[REG_RSP] -= 136) = PC(context);
    PC(context) = (greg_t)yield_to_nobody;
    must_stop = ++samples >= 2000;
}

MAY_GIVE_BACK(handler_injects_calls)
{
    static char stack[65536];
    stack_t own = {stack, 0, sizeof stack};
    CHECK(sigaltstack(&own, NULL) == 0);
    handle(SIGALRM, inject_call, SA_ONSTACK);
    long *value = (long *)keep_until_exit(calloc(1, 8));
    for (tick_every(100); !must_stop;)
        CHECK(load(value) == 1);
    tick_every(0);
}

// The kernel restarts the sequence only if it is interrupted at the addresses that it was given.
static NOINLINE void add_atomically(long *count)
{
    void *sequence = (char *)__builtin_thread_pointer() + __rseq_offset + offsetof(rseq, rseq_cs);
again:
    __asm__ goto(
        ".pushsection .data; .balign 32; 3: .quad 0, 1f, 2f - 1f, 4f; .popsection\n"
        "lea 3b(%%rip), %%rax; mov %%rax, (%0)\n"
        "1: mov (%1), %%rax; pause; inc %%rax; mov %%rax, (%1); 2:\n"
        ".pushsection .text.restart, \"ax\"; .long 0x53053053; 4: jmp %l[again]; .popsection"
        :
        : "r"(sequence), "r"(count)
        : "rax", "memory"
        : again);
}

static void *add_many(void *count)
{
    for (int i = 0; i < 2000000; i++)
        add_atomically((long *)count);
    return NULL;
}

SCENARIO(restartable_sequence_is_atomic)
{
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    NEED(__rseq_size && sched_setaffinity(0, sizeof one, &one) == 0);
    long *count = (long *)keep_until_exit(calloc(1, 8));
    pthread_t other = start_thread(add_many, count);
    add_many(count);
    join_thread(other);
    CHECK(*count == 4000000);
    read_past_odd_size();
}

static void count_step(int, siginfo_t *, void *context)
{
    samples += (size_t)(PC(context) - (greg_t)load) < 16;
}

MAY_GIVE_BACK(single_steps_are_the_programs_own)
{
    handle(SIGTRAP, count_step);
    long *value = (long *)block_of_the_pattern();
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | 0x100);
    load(value);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~0x100);
    CHECK(samples == 5);
}

static int compare_text_with_file(struct dl_phdr_info *program, size_t, void *)
{
    int file = open("/proc/self/exe", O_RDONLY);
    for (const ElfW(Phdr) *each = program->dlpi_phdr;
         each < program->dlpi_phdr + program->dlpi_phnum; each++) {
        if (each->p_type != PT_LOAD || !(each->p_flags & PF_X))
            continue;
        char *stored = (char *)keep_until_exit(malloc(each->p_filesz));
        CHECK(pread(file, stored, each->p_filesz, each->p_offset) == (ssize_t)each->p_filesz);
        for (size_t i = 0; i < each->p_filesz; i++)
            CHECK(stored[i] == ((char *)program->dlpi_addr)[each->p_vaddr + i]);
    }
    return 1;
}

MAY_GIVE_BACK(program_checks_its_own_text)
{
    long call = SYS_getpid;  // A system call on its pages must not make a difference.
    __asm__ volatile("syscall" : "+a"(call) : : "rcx", "r11");
    int key = pkey_alloc(0, 0);
    NEED(key >= 0 && pkey_free(key) == 0);
    dl_iterate_phdr(compare_text_with_file, NULL);
}

static void *spin_in_thread(void *block)
{
    is_spinning = 1;
    spin((unsigned char *)block, &must_stop);
    return NULL;
}

MAY_GIVE_BACK(mock_replaces_a_function)
{
    static const unsigned char return_42[] = {0xb8, 42, 0, 0, 0, 0xc3};
    pthread_t other = start_thread(spin_in_thread, block_of_the_pattern());
    while (!is_spinning)
        usleep(100);
    long *value = (long *)keep_until_exit(calloc(1, 8));
    CHECK(load(value) == 1);
    char *page = (char *)((uintptr_t)load & -page_size()), before[sizeof return_42];
    CHECK(mprotect(page, page_size(), PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
    memcpy(before, (void *)load, sizeof before);
    memcpy((void *)load, return_42, sizeof return_42);
    CHECK(load(value) == 42);
    memcpy((void *)load, before, sizeof before);
    CHECK(load(value) == 1);
    must_stop = 1;
    join_thread(other);
}

SCENARIO(maps_and_symbols_name_the_program)
{
    char line[4096], path[4096] = "", own[4096] = "";
    FILE *maps = fopen("/proc/self/maps", "r");
    for (uintptr_t start, end; fgets(line, sizeof line, maps);) {
        if (sscanf(line, "%lx-%lx", &start, &end) == 2 && (uintptr_t)load - start < end - start)
            sscanf(line, "%*s %*s %*s %*s %*s %s", path);
    }
    CHECK(readlink("/proc/self/exe", own, sizeof own) > 0 && strcmp(path, own) == 0);
    // From the program, the next definition is the first in a library.
    CHECK(dlsym(RTLD_NEXT, "malloc") == dlsym(RTLD_DEFAULT, "malloc"));
    read_past_odd_size();
}

extern "C" long jump_to_label(const long *numbers, long distance);
// Its label is worked out from the function's own address, which no analysis follows.
__asm__(".text; .balign 16\n"
        "jump_to_label: .cfi_startproc; mov (%rdi), %rax; add 8(%rdi), %rax; jmp *%rsi\n"
        "add 16(%rdi), %rax; add 24(%rdi), %rax; add 32(%rdi), %rax; ret; .cfi_endproc");

SCENARIO(jump_that_was_not_foreseen)
{
    enum { LAST_ADDITION_AT = 17 };
    long *numbers = new long[5]{1, 2, 4, 8, 16}, start = (long)jump_to_label;
    KEEP(start);
    CHECK(jump_to_label(numbers, start + LAST_ADDITION_AT) == 19);
    delete[] numbers;
    read_past_odd_size();
}
