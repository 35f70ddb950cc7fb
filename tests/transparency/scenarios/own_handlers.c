// The program handles faults itself. Its own faults must reach it, and redzone's never.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "scenario.h"

static char *volatile own_page;
static volatile int own_faults;
static sigjmp_buf recovery;

static void repair_own_page(int number, siginfo_t *info, void *context)
{
    CHECK(info->si_addr == own_page);
    own_faults++;
    mmap(own_page, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void recover(int number)
{
    CHECK(++own_faults == 1);
    siglongjmp(recovery, 1);
}

static void handle_faults(int flags)
{
    struct sigaction action = {.sa_sigaction = repair_own_page, .sa_flags = SA_SIGINFO | flags};
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGBUS, &action, NULL) == 0);
}

static void touch_own_page(int protection, int flags, int file)
{
    own_page = mmap(NULL, 1, protection, MAP_PRIVATE | flags, file, 0);
    *own_page = 1;
    CHECK(own_faults == 1);
}

static void use_signal_stack(size_t size)
{
    char *area = mmap(NULL, page_size() + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {.ss_sp = area + page_size(), .ss_size = size};
    CHECK(mprotect(stack.ss_sp, size, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&stack, NULL) == 0);
}

SCENARIO(write_barrier_on_own_mapping)
{
    handle_faults(0);
    touch_own_page(PROT_NONE, MAP_ANONYMOUS, -1);
    overrun();
}

SCENARIO(write_barrier_on_own_heap_block)
{
    handle_faults(0);
    own_page = aligned_alloc(page_size(), page_size());
    CHECK(mprotect(own_page, page_size(), PROT_READ) == 0);
    *own_page = 1;
    CHECK(own_faults == 1);
    overrun();
}

SCENARIO(bus_error_beyond_own_file)
{
    handle_faults(0);
    touch_own_page(PROT_READ | PROT_WRITE, 0, fileno(tmpfile()));
    overrun();
}

SCENARIO(one_shot_handler)
{
    handle_faults(SA_RESETHAND);
    touch_own_page(PROT_NONE, MAP_ANONYMOUS, -1);
    struct sigaction now;
    CHECK(sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_handler == SIG_DFL);
    overrun();
}

SCENARIO(small_signal_stack)
{
    use_signal_stack(SIGSTKSZ);
    handle_faults(SA_ONSTACK);
    touch_own_page(PROT_NONE, MAP_ANONYMOUS, -1);
    overrun();
}

SCENARIO(null_check_by_fault)
{
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1))
        *own_page = 1;
    CHECK(own_faults == 1);
    overrun();
}

static int recurse(void)
{
    return recurse() + 1;
}

static void *survive_overflow(void *unused)
{
    use_signal_stack(1 << 16);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = recover, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(recovery, 1))
        recurse();
    overrun();
    return NULL;
}

SCENARIO(recovery_from_stack_overflow)
{
    join_thread(start_thread(survive_overflow, NULL));
}

SCENARIO(fault_signal_sent_on_purpose)
{
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1))
        raise(SIGSEGV);
    CHECK(own_faults == 1);
    overrun();
}

SCENARIO(handlers_read_back_as_set)
{
    struct sigaction now;
    CHECK(sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_handler == SIG_DFL);
    CHECK(signal(SIGBUS, recover) == SIG_DFL && signal(SIGBUS, SIG_DFL) == recover);
    overrun();
}
