#include "checkers/shadow/stack.h"

#include "base/entry.h"
#include "base/glibc.h"
#include "base/os.h"
#include "base/real.h"
#include "checkers/shadow/fake_stack.h"
#include "lookup/shadow.h"
#include "threads/thread.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>

static THREAD_LOCAL struct stack_bounds fiber_stack, next_fiber_stack;
// Then the depth of a call says nothing about which calls have ended.
static THREAD_LOCAL bool own_stack_holds_fiber;

// As far as is known: the thread's own, or a fiber's.
static struct stack_bounds stack_in_use(void)
{
    return stack_holds(fiber_stack, (uintptr_t)__builtin_frame_address(0)) ? fiber_stack
                                                                           : thread_own_stack();
}

static bool is_on_signal_stack(void)
{
    stack_t signal_stack = {0};
    os(sigaltstack, 0, &signal_stack);
    return signal_stack.ss_flags & SS_ONSTACK;
}

struct stack_bounds stack_dead_below(uintptr_t sp)
{
    struct stack_bounds stack = stack_in_use();
    bool is_certain = stack_holds(stack, sp) && !is_on_signal_stack() &&
                      !(own_stack_holds_fiber && stack.low == thread_own_stack().low);
    return (struct stack_bounds){stack.low, is_certain ? sp : stack.low};
}

static void clear(struct stack_bounds range)
{
    uintptr_t low = round_up(range.low, SHADOW_GRANULE),
              high = round_down(range.high, SHADOW_GRANULE);
    if (low < high)
        shadow_clear(low, high - low);
}

void stack_clear_thread(void)
{
    if (!shadow_is_read)
        return;
    clear(thread_own_stack());
    fake_stack_collect(thread_own_stack());
}

static bool is_frame_poison(uint8_t value)
{
    return (value >= POISON_STACK_LEFT && value <= POISON_STACK_RIGHT) ||
           value == POISON_AFTER_SCOPE || value == POISON_ALLOCA_LEFT ||
           value == POISON_ALLOCA_RIGHT;
}

// On a fiber that was never announced, go by what the poison is rather than by where it is.
static void clear_unknown_stack(uintptr_t sp)
{
    for (uintptr_t at = sp, end = sp + MB;
         at < end && (at = shadow_first_forbidden(at, end - at));) {
        int8_t *value = shadow_of(at);
        if (!is_frame_poison(*value > 0 ? value[1] : *value))
            return;
        *value = 0;
    }
}

void stack_abandon_frames(void)
{
    if (!shadow_is_read)
        return;
    uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
    struct stack_bounds stack = stack_in_use();
    fake_stack_expect_garbage();
    if (stack_holds(stack, sp)) {
        clear((struct stack_bounds){sp, stack.high});
        return;
    }
    clear_unknown_stack(sp);
    // A jump out of a signal handler abandons frames of the stack that it interrupted, too.
    if (is_on_signal_stack())
        clear(fiber_stack.high ? fiber_stack : stack);
}

// glibc unwinds a cancelled thread by private calls, but notes that in its descriptor.
static bool is_thread_exiting(void)
{
    enum { EXITING = 0x10 };
    return glibc_thread_field(pthread_self(), THREAD_CANCEL_STATE) & EXITING;
}

bool stack_excuse(uintptr_t address)
{
    if (!is_thread_exiting() || !stack_holds(thread_own_stack(), address))
        return false;
    clear(thread_own_stack());
    return true;
}

ENTRY(void, __asan_handle_no_return, void)
{
    stack_abandon_frames();
}

// The stack may be that of a fiber that never finished.
DECLARE_REAL(makecontext);
INTERCEPTOR(void, makecontext, ucontext_t *context, void (*function)(void), int count, ...)
{
    struct stack_bounds stack = {(uintptr_t)context->uc_stack.ss_sp,
                                 (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size};
    if (shadow_is_read) {
        clear(stack);
        fake_stack_collect(stack);
        own_stack_holds_fiber |= stack_holds(thread_own_stack(), stack.low);
    }
    long a[16] = {0};
    va_list arguments;
    va_start(arguments, count);
    for (int i = 0; i < count && i < (int)COUNT_OF(a); i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    REAL(makecontext)
    (context, function, count, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
     a[11], a[12], a[13], a[14], a[15]);
}

// Fibers share their thread's fake stack, so there is nothing to save. Nowhere to save it means
// that the fiber is ending.
ENTRY(void, __sanitizer_start_switch_fiber, void **saved, uintptr_t low, size_t bytes)
{
    if (saved)
        *saved = NULL;
    else
        stack_abandon_frames();
    next_fiber_stack = (struct stack_bounds){low, low + bytes};
}

ENTRY(void, __sanitizer_finish_switch_fiber, void *saved, uintptr_t *old_low, size_t *old_bytes)
{
    (void)saved;
    struct stack_bounds old = fiber_stack.high ? fiber_stack : thread_own_stack();
    if (old_low)
        *old_low = old.low;
    if (old_bytes)
        *old_bytes = old.high - old.low;
    fiber_stack = next_fiber_stack;
}

enum { ALLOCA_REDZONE = 32 };

ENTRY(void, __asan_alloca_poison, uintptr_t start, size_t bytes)
{
    size_t whole = round_down(bytes, SHADOW_GRANULE);
    shadow_fill(start - ALLOCA_REDZONE, ALLOCA_REDZONE, POISON_ALLOCA_LEFT);
    shadow_fill(start + whole, round_up(bytes, ALLOCA_REDZONE) + ALLOCA_REDZONE - whole,
                POISON_ALLOCA_RIGHT);
    shadow_allow(start + whole, bytes - whole);
}

ENTRY(void, __asan_allocas_unpoison, uintptr_t low, uintptr_t high)
{
    if (low && low < high)
        shadow_fill(low, high - low, 0);
}

// gcc, as a large variable leaves and enters its scope.
ENTRY(void, __asan_poison_stack_memory, uintptr_t start, size_t bytes)
{
    shadow_fill(start, round_up(bytes, SHADOW_GRANULE), POISON_AFTER_SCOPE);
}

ENTRY(void, __asan_unpoison_stack_memory, uintptr_t start, size_t bytes)
{
    shadow_allow(start, bytes);
}

// clang, for long runs of one value.
#define SETS_SHADOW(digits)                                                 \
    ENTRY(void, __asan_set_shadow_##digits, uintptr_t shadow, size_t count) \
    {                                                                       \
        fill(shadow, count, 0x##digits);                                    \
    }

SETS_SHADOW(00)
SETS_SHADOW(01)
SETS_SHADOW(02)
SETS_SHADOW(03)
SETS_SHADOW(04)
SETS_SHADOW(05)
SETS_SHADOW(06)
SETS_SHADOW(07)
SETS_SHADOW(f1)
SETS_SHADOW(f2)
SETS_SHADOW(f3)
SETS_SHADOW(f5)
SETS_SHADOW(f8)
