// Each scenario abandons frames, uses their stack again, and then overruns a local variable.
#include "frames.h"

#include <sanitizer/common_interface_defs.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 256 * 1024 };

static sigjmp_buf landing;
static ucontext_t scheduler, fiber;

static void jump(void)
{
    siglongjmp(landing, 1);
}

static void jump_from_depth(int depth)
{
    if (!sigsetjmp(landing, 1))
        descend(depth, jump);
}

SCENARIO(long_jump)
{
    jump_from_depth(20);
    sweep_stack();
    overrun_local();
}

static void jump_from_handler(int number)
{
    sweep_stack();
    descend(5, jump);
}

static void raise_signal(void)
{
    raise(SIGUSR1);
}

SCENARIO(jump_from_signal_stack)
{
    static char area[STACK_BYTES];
    CHECK(sigaltstack(&(stack_t){.ss_sp = area, .ss_size = sizeof area}, NULL) == 0);
    struct sigaction action = {.sa_handler = jump_from_handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    for (volatile int round = 0; round < 3; round++) {
        if (!sigsetjmp(landing, 1))
            descend(20, raise_signal);
        sweep_stack();
    }
    overrun_local();
}

static void start_fiber(void (*body)(void), void *stack)
{
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, body, 0);
    swapcontext(&scheduler, &fiber);
}

static void yield(void)
{
    swapcontext(&fiber, &scheduler);
}

static void never_finish(void)
{
    sweep_stack();
    jump_from_depth(10);
    sweep_stack();
    descend(20, yield);
}

SCENARIO(fiber_stack_reused)
{
    void *stack = malloc(STACK_BYTES);
    start_fiber(never_finish, stack);
    start_fiber(never_finish, stack);
    start_fiber(overrun_local, stack);
    free(stack);
}

SCENARIO(fiber_stack_unmapped)
{
    int access = PROT_READ | PROT_WRITE, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *stack = mmap(NULL, STACK_BYTES, access, flags, -1, 0);
    start_fiber(never_finish, stack);
    munmap(stack, STACK_BYTES);
    memset(mmap(stack, STACK_BYTES, access, flags, -1, 0), 0, STACK_BYTES);
    overrun_local();
}

static void jump_often(void)
{
    for (int round = 0; round < 200; round++)
        jump_from_depth(10);
}

static void start_jumping_fiber(void)
{
    start_fiber(jump_often, fiber.uc_stack.ss_sp);
}

static NOINLINE void descend_and_touch(int depth, void (*then)(void))
{
    char mine[40];
    memset(mine, depth, sizeof mine);
    if (depth)
        descend_and_touch(depth - 1, then);
    else
        then();
    CHECK(all_bytes_are(mine, sizeof mine, depth));
}

// The scheduler's frames lie below the fiber's, and are alive all the same.
SCENARIO(fiber_stack_inside_own)
{
    char stack[STACK_BYTES];
    fiber.uc_stack.ss_sp = stack;
    descend_and_touch(5, start_jumping_fiber);
    overrun_local();
}

static void jump_often_in_handler(int number)
{
    jump_often();
}

SCENARIO(signal_stack_inside_own)
{
    char area[STACK_BYTES];
    CHECK(sigaltstack(&(stack_t){.ss_sp = area, .ss_size = sizeof area}, NULL) == 0);
    struct sigaction action = {.sa_handler = jump_often_in_handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &action, NULL);
    descend_and_touch(5, raise_signal);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    overrun_local();
}

static const void *own_low;
static size_t own_bytes;

static void leave_for_good(void)
{
    __sanitizer_start_switch_fiber(NULL, own_low, own_bytes);
    setcontext(&scheduler);
}

static void annotated_body(void)
{
    __sanitizer_finish_switch_fiber(NULL, &own_low, &own_bytes);
    jump_from_depth(10);
    sweep_stack();
    descend(20, leave_for_good);
}

SCENARIO(annotated_fiber)
{
    void *stack = malloc(STACK_BYTES), *saved;
    const void *low;
    size_t bytes;
    __sanitizer_start_switch_fiber(&saved, stack, STACK_BYTES);
    start_fiber(annotated_body, stack);
    __sanitizer_finish_switch_fiber(saved, &low, &bytes);
    CHECK(low == stack && bytes == STACK_BYTES);
    CHECK((uintptr_t)__builtin_frame_address(0) - (uintptr_t)own_low < own_bytes);
    memset(stack, 0, STACK_BYTES);
    free(stack);
    overrun_local();
}

static void exit_thread(void)
{
    pthread_exit(NULL);
}

static void be_cancelled(void)
{
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

static void clean_up(void *unused)
{
    sweep_stack();
}

static void *end_by(void *leave)
{
    sweep_stack();
    pthread_cleanup_push(clean_up, NULL);
    descend(20, leave);
    pthread_cleanup_pop(0);
    return NULL;
}

SCENARIO(thread_exit)
{
    join_thread(start_thread(end_by, exit_thread));
    join_thread(start_thread(end_by, exit_thread));
    join_thread(start_thread(end_by, overrun_local));
}

SCENARIO(thread_cancellation)
{
    CHECK(join_thread(start_thread(end_by, be_cancelled)) == PTHREAD_CANCELED);
    CHECK(join_thread(start_thread(end_by, be_cancelled)) == PTHREAD_CANCELED);
    join_thread(start_thread(end_by, overrun_local));
}

static void become_true(void)
{
    execlp("true", "true", NULL);
}

SCENARIO(vfork_and_exec)
{
    pid_t child = vfork();
    if (child == 0)
        descend(20, become_true);
    CHECK(wait_for(child) == 0);
    sweep_stack();
    overrun_local();
}

// More frames than a fake stack holds.
SCENARIO(deep_recursion)
{
    descend(10000, sweep_stack);
    overrun_local();
}
