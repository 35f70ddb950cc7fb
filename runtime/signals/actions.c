#include "signals/actions.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/process.h"
#include "base/real.h"
#include "base/symbols.h"
#include "checkers/inserted/contexts.h"
#include "checkers/leaks/check.h"
#include "pausing/deadlines.h"
#include "signals/endings.h"
#include "signals/faults.h"
#include "signals/handlers.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>

#define BIT_OF(number) (1UL << ((number)-1))
#define FAULT_BITS (BIT_OF(SIGSEGV) | BIT_OF(SIGBUS))

// The program's handlers that ask for a signal stack run on it too. Unused pages cost nothing.
enum { SIGNAL_STACK_BYTES = 256 * KB };

THREAD_LOCAL uint64_t signals_blocked_faults;

static bool is_in_charge;
static struct sigaction program_actions[2];  // changed under LOCK_SIGNALS
static uint64_t faults_in_action_masks[NSIG];

DECLARE_REAL(sigaction);
DECLARE_REAL(sigaltstack);

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

static uint64_t *bits(sigset_t *set)
{
    return (uint64_t *)set;
}

static const sigset_t *without_faults(const sigset_t *set, sigset_t *copy)
{
    if (!set || !is_in_charge)
        return set;
    *copy = (sigset_t){0};
    *bits(copy) = *(const uint64_t *)set & ~FAULT_BITS;
    return copy;
}

// The kernel prepares the mask as the program's own handler would have it.
static void install_handler(int number)
{
    const struct sigaction *wanted = &program_actions[number == SIGBUS];
    bool has_handler = wanted->sa_handler != SIG_DFL && wanted->sa_handler != SIG_IGN;
    struct sigaction ours = {.sa_sigaction = faults_handle,
                             .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    ours.sa_flags |= has_handler ? wanted->sa_flags & SA_RESTART : SA_RESTART;
    without_faults(&wanted->sa_mask, &ours.sa_mask);
    REAL(sigaction)(number, &ours, NULL);
}

void signals_start(void)
{
    is_in_charge = true;
    for (int i = 0; i < 2; i++) {
        REAL(sigaction)(i ? SIGBUS : SIGSEGV, NULL, &program_actions[i]);
        install_handler(i ? SIGBUS : SIGSEGV);
    }
    handlers_start();
}

static void use_own_stack(const struct thread *thread)
{
    stack_t ours = {.ss_sp = (void *)thread->signal_stack, .ss_size = SIGNAL_STACK_BYTES};
    if (thread->signal_stack)
        os(sigaltstack, &ours, 0);
}

void signals_begin_thread(struct thread *thread)
{
    uint64_t faults = FAULT_BITS, before = 0;
    os(rt_sigprocmask, SIG_UNBLOCK, &faults, &before, KERNEL_SIGSET_BYTES);
    signals_blocked_faults |= before & FAULT_BITS;

    size_t page = root.page_bytes;
    if (!thread->signal_stack) {
        uintptr_t mapping =
            os_map(page + SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_NORESERVE);
        if (mapping && os(mprotect, mapping, page, PROT_NONE) == 0)
            thread->signal_stack = mapping + page;
    }
    stack_t current = {0};
    os(sigaltstack, 0, &current);
    if (current.ss_flags & SS_DISABLE)
        use_own_stack(thread);
}

static void exchange_action(int number, const struct sigaction *wanted, struct sigaction *before)
{
    uint64_t mask = os_block_signals();
    lock_acquire(LOCK_SIGNALS);
    struct sigaction old = program_actions[number == SIGBUS];
    if (wanted) {
        program_actions[number == SIGBUS] = *wanted;
        install_handler(number);
    }
    lock_release(LOCK_SIGNALS);
    os_restore_signals(mask);
    if (before)
        *before = old;
}

struct sigaction signals_action(int number)
{
    return program_actions[number == SIGBUS];
}

void signals_spend_action(int number)
{
    if (signals_action(number).sa_flags & SA_RESETHAND)
        exchange_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static THREAD_LOCAL stack_t stack_during_redelivery;

// Returning from a handler installs the signal stack that its context names.
bool signals_redeliver_on_interrupted_stack(ucontext_t *context)
{
    stack_t *stack = &context->uc_stack;
    uintptr_t low = (uintptr_t)stack->ss_sp;
    if ((uintptr_t)context - low >= stack->ss_size ||
        arch_registers_of(context).sp - low < stack->ss_size)
        return false;
    stack_during_redelivery = *stack;
    *stack = (stack_t){.ss_flags = SS_DISABLE};
    return true;
}

bool signals_end_redelivery(ucontext_t *context)
{
    if (!stack_during_redelivery.ss_size)
        return false;
    context->uc_stack = stack_during_redelivery;
    stack_during_redelivery.ss_size = 0;
    os(sigaltstack, &context->uc_stack, 0);
    return true;
}

bool signals_keep_pending(int number, siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = BIT_OF(number);
    if (!(signals_blocked_faults & bit))
        return false;
    *bits(&context->uc_sigmask) |= bit;
    os(rt_sigprocmask, SIG_BLOCK, &bit, 0, KERNEL_SIGSET_BYTES);
    if (info->si_code == SI_TKILL)
        os(tgkill, os_getpid(), os_gettid(), number);
    else
        os(kill, os_getpid(), number);
    return true;
}

void signals_die_on_return(siginfo_t *info, ucontext_t *context)
{
    int number = info->si_signo;
    os(rt_sigprocmask, SIG_BLOCK, &(uint64_t){BIT_OF(number)}, 0, KERNEL_SIGSET_BYTES);
    REAL(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    // No handler may get in first.
    *bits(&context->uc_sigmask) = ~BIT_OF(number);
    if (os(rt_tgsigqueueinfo, os_getpid(), os_gettid(), number, info) < 0)
        os(tgkill, os_getpid(), os_gettid(), number);
}

bool signals_has_default_action(int number)
{
    struct sigaction action = signals_action(number);
    return (is_fault(number) || handlers_exchange(number, NULL, &action) == 0) &&
           action.sa_handler == SIG_DFL;
}

static bool keeps_action(int number)
{
    runtime_start();
    return is_in_charge && is_fault(number) && process_is_own();
}

INTERCEPTOR(int, sigaction, int number, const struct sigaction *wanted, struct sigaction *before)
{
    struct sigaction copy = wanted ? *wanted : (struct sigaction){0};
    if (keeps_action(number)) {
        exchange_action(number, wanted ? &copy : NULL, before);
        return 0;
    }
    uint64_t faults = is_in_charge ? *bits(&copy.sa_mask) & FAULT_BITS : 0;
    *bits(&copy.sa_mask) &= ~faults;
    int result = handlers_exchange(number, wanted ? &copy : NULL, before);
    if (result == 0 && before)
        *bits(&before->sa_mask) |= faults_in_action_masks[number];
    if (result == 0 && wanted)
        faults_in_action_masks[number] = faults;
    return result;
}
INTERCEPTOR_ALIAS(__sigaction, sigaction);

void signals_take_back_from(const struct link_map *module)
{
    for (int number = 1; is_in_charge && number <= SIGSEGV; number++) {
        struct sigaction kernels, programs;  // It may have gone straight to libc.
        if (endings_is_crash(number) && REAL(sigaction)(number, NULL, &kernels) == 0 &&
            intercepted_sigaction(number, NULL, &programs) == 0 &&
            (link_map_holding(kernels.sa_handler) == module ||
             link_map_holding(programs.sa_handler) == module))
            intercepted_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

static sighandler_t set_handler(sighandler_t (*real)(int, sighandler_t), int flags, int number,
                                sighandler_t handler)
{
    if (!keeps_action(number) || handler == SIG_ERR || handler == SIG_HOLD)
        return handlers_exchange_by(real, number, handler);
    struct sigaction before, wanted = {.sa_handler = handler, .sa_flags = flags};
    exchange_action(number, &wanted, &before);
    return before.sa_handler;
}

#define SETS_HANDLER(name, flags)                                       \
    DECLARE_REAL(name);                                                 \
    INTERCEPTOR(sighandler_t, name, int number, sighandler_t handler)   \
    {                                                                   \
        return set_handler(REAL_ADDRESS(name), flags, number, handler); \
    }

SETS_HANDLER(signal, SA_RESTART)
SETS_HANDLER(__sysv_signal, SA_RESETHAND | SA_NODEFER)
SETS_HANDLER(sigset, 0)
INTERCEPTOR_ALIAS(bsd_signal, signal);
INTERCEPTOR_ALIAS(sysv_signal, __sysv_signal);

INTERCEPTOR(int, sigaltstack, const stack_t *wanted, stack_t *before)
{
    bool disables = wanted && wanted->ss_flags & SS_DISABLE;
    int result = REAL(sigaltstack)(wanted, before);
    const struct thread *thread = this_thread;
    if (result == 0 && thread && before && (uintptr_t)before->ss_sp == thread->signal_stack)
        *before = (stack_t){.ss_flags = SS_DISABLE};
    // The kernel may have the only pointer to it, which a scan for leaks must find.
    static THREAD_LOCAL void *volatile programs_stack;
    if (result == 0 && wanted)
        programs_stack = disables ? NULL : wanted->ss_sp;
    (void)programs_stack;
    if (result == 0 && thread && disables)
        use_own_stack(thread);
    return result;
}

static int change_mask(int (*real)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
                       sigset_t *before)
{
    runtime_start();
    sigset_t copy;
    uint64_t old = signals_blocked_faults;
    if (set && is_in_charge && (how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK)) {
        uint64_t named = *(const uint64_t *)set & FAULT_BITS;
        // First, because a pending signal arrives as soon as the real mask changes.
        signals_blocked_faults = how == SIG_BLOCK     ? old | named
                                 : how == SIG_SETMASK ? named
                                                      : old & ~named;
    }
    int result = real(how, how == SIG_UNBLOCK ? set : without_faults(set, &copy), before);
    if (result == 0 && before)
        *bits(before) |= old;
    return result;
}

DECLARE_REAL(sigprocmask);
INTERCEPTOR(int, sigprocmask, int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(REAL(sigprocmask), how, set, before);
}

DECLARE_REAL(pthread_sigmask);
INTERCEPTOR(int, pthread_sigmask, int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(REAL(pthread_sigmask), how, set, before);
}

// Handlers that run during these calls run under the mask that they are given.
DECLARE_REAL(sigsuspend);
INTERCEPTOR(int, sigsuspend, const sigset_t *set)
{
    sigset_t copy;
    return REAL(sigsuspend)(without_faults(set, &copy));
}

DECLARE_REAL(ppoll);
INTERCEPTOR(int, ppoll, struct pollfd *fds, nfds_t count, const struct timespec *timeout,
            const sigset_t *set)
{
    sigset_t copy;
    return REAL(ppoll)(fds, count, timeout, without_faults(set, &copy));
}

DECLARE_REAL(pselect);
INTERCEPTOR(int, pselect, int count, fd_set *in, fd_set *out, fd_set *urgent,
            const struct timespec *timeout, const sigset_t *set)
{
    sigset_t copy;
    return REAL(pselect)(count, in, out, urgent, timeout, without_faults(set, &copy));
}

DECLARE_REAL(epoll_pwait);
INTERCEPTOR(int, epoll_pwait, int fd, struct epoll_event *events, int count, int timeout,
            const sigset_t *set)
{
    sigset_t copy;
    return WITH_DEADLINE(deadline_in_milliseconds(timeout),
                         REAL(epoll_pwait)(fd, events, count, timeout, without_faults(set, &copy)));
}

// A queued SIGBUS is one of our own requests, which only the handler can answer.
DECLARE_REAL(sigtimedwait);
INTERCEPTOR(int, sigtimedwait, const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    siginfo_t own = {0};
    info = info ? info : &own;
    deadline end = deadline_after(timeout);
    for (struct timespec rest;; rest = time_until(end), timeout = end ? &rest : timeout) {
        int number = WITH_DEADLINE(end, REAL(sigtimedwait)(set, info, timeout));
        if (number != SIGBUS || !is_in_charge || !leaks_sent_signal(info))
            return number;
        os(rt_tgsigqueueinfo, os_getpid(), os_gettid(), SIGBUS, info);
    }
}

INTERCEPTOR(int, sigwaitinfo, const sigset_t *set, siginfo_t *info)
{
    return intercepted_sigtimedwait(set, info, NULL);
}

INTERCEPTOR(int, sigwait, const sigset_t *set, int *number)
{
    int result, saved_errno = errno;
    while ((result = intercepted_sigtimedwait(set, NULL, NULL)) < 0 && errno == EINTR)
        continue;
    if (result < 0)
        return errno;
    errno = saved_errno;
    *number = result;
    return 0;
}

static const ucontext_t *made_fit(const ucontext_t *context)
{
    context_make_resumable((ucontext_t *)context);
    uint64_t *mask = bits((sigset_t *)&context->uc_sigmask);
    if (is_in_charge && *mask & FAULT_BITS)
        *mask &= ~FAULT_BITS;
    return context;
}

DECLARE_REAL(setcontext);
INTERCEPTOR(int, setcontext, const ucontext_t *next)
{
    return REAL(setcontext)(made_fit(next));
}

DECLARE_REAL(swapcontext);
INTERCEPTOR(int, swapcontext, ucontext_t *current, const ucontext_t *next)
{
    return REAL(swapcontext)(current, made_fit(next));
}
