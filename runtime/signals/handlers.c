#include "signals/handlers.h"

#include "base/glibc.h"
#include "base/os.h"
#include "base/process.h"
#include "base/real.h"
#include "checkers/inserted/contexts.h"
#include "session/session.h"
#include "signals/endings.h"

#include <pthread.h>
#include <string.h>

enum { SIGCANCEL = 32 };

// The flags that may differ between the program's action and the kernel's.
#define OUR_FLAGS ((int)(SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_RESETHAND))

static sighandler_t handlers[NSIG];
static int programs_flags[NSIG];
static bool catches_endings;

DECLARE_REAL(sigaction);

static bool is_caught(int number)
{
    return catches_endings && endings_catch(number);
}

static void deliver_default(int number, siginfo_t *info, void *context)
{
    (void)number;
    struct shown shown = context_show_original(context);
    endings_take_default(info, context);
    if (!endings_have_come())
        context_resume(context, shown);
}

// x86-64 passes a context to every handler, whatever its flags.
static void deliver(int number, siginfo_t *info, void *context)
{
    void (*handler)(int, siginfo_t *, void *) = (void *)load_acquire(&handlers[number]);
    struct shown shown = context_show_original(context);
    if (number == SIGFPE || number == SIGILL || number == SIGTRAP)
        context_hand_over_fault(info, context, shown);
    if (is_caught(number)) {
        struct sigaction spent = {.sa_handler = SIG_DFL, .sa_flags = programs_flags[number]};
        if (spent.sa_flags & SA_RESETHAND)  // The kernel has put the real default back.
            handlers_exchange(number, &spent, NULL);
        endings_call_handler(handler, info, context);
    } else {
        handler(number, info, context);
    }
    if (!endings_have_come())
        context_resume(context, shown);
}

#define DELIVER ((sighandler_t)(void *)deliver)
#define DELIVER_DEFAULT ((sighandler_t)(void *)deliver_default)

static bool is_ours(sighandler_t handler)
{
    return handler == DELIVER || handler == DELIVER_DEFAULT;
}

// What to give the kernel in place of the program's `handler`. `replaced` is for unwrap.
static sighandler_t wrap(int number, sighandler_t handler, sighandler_t *replaced)
{
    if (number <= 0 || number >= NSIG || !(options.inserts_checks || is_caught(number)))
        return handler;
    *replaced = load_acquire(&handlers[number]);
    if (is_caught(number) || (handler != SIG_DFL && handler != SIG_IGN))
        __atomic_fetch_or(&os_handled_signals, 1UL << (number - 1), __ATOMIC_RELAXED);
    // A vfork child has handlers of its own, but not this table.
    if (handler == SIG_IGN || handler == SIG_ERR || handler == SIG_HOLD || is_ours(handler) ||
        !process_is_own())
        return handler;
    if (handler == SIG_DFL)
        return is_caught(number) ? DELIVER_DEFAULT : SIG_DFL;
    *replaced = __atomic_exchange_n(&handlers[number], handler, __ATOMIC_ACQ_REL);
    return DELIVER;
}

static sighandler_t unwrap(sighandler_t kernels, sighandler_t replaced)
{
    return kernels == DELIVER ? replaced : kernels == DELIVER_DEFAULT ? SIG_DFL : kernels;
}

int handlers_exchange(int number, const struct sigaction *wanted, struct sigaction *before)
{
    struct sigaction ours = wanted ? *wanted : (struct sigaction){.sa_handler = SIG_IGN};
    sighandler_t replaced = NULL, programs = ours.sa_handler;
    ours.sa_handler = wrap(number, ours.sa_handler, &replaced);
    int flags_before = is_caught(number) ? programs_flags[number] : 0;
    if (is_caught(number) && ours.sa_handler != programs) {
        programs_flags[number] = ours.sa_flags;
        ours.sa_flags |= SA_SIGINFO;
        if (ours.sa_handler == DELIVER_DEFAULT)
            ours.sa_flags = (ours.sa_flags | OUR_FLAGS) & ~(int)SA_RESETHAND;
    }
    int result = REAL(sigaction)(number, wanted ? &ours : NULL, before);
    if (result != 0 || !before)
        return result;
    if (is_caught(number) && is_ours(before->sa_handler)) {
        int changed = before->sa_handler == DELIVER ? SA_SIGINFO : OUR_FLAGS;
        before->sa_flags = (before->sa_flags & ~changed) | (flags_before & changed);
    }
    before->sa_handler = unwrap(before->sa_handler, replaced);
    return 0;
}

sighandler_t handlers_exchange_by(sighandler_t (*real)(int, sighandler_t), int number,
                                  sighandler_t handler)
{
    sighandler_t replaced = NULL;
    if (!is_caught(number)) {
        sighandler_t kernels = real(number, wrap(number, handler, &replaced));
        return unwrap(kernels, replaced);
    }
    // libc chooses the flags, and the action is then taken over as any other.
    replaced = load_acquire(&handlers[number]);
    sighandler_t before = unwrap(real(number, handler), replaced);
    struct sigaction chosen;
    if (REAL(sigaction)(number, NULL, &chosen) == 0 && !is_ours(chosen.sa_handler))
        handlers_exchange(number, &chosen, NULL);
    return before;
}

void handlers_start(void)
{
    catches_endings = true;
    for (int number = 1; number < SIGCANCEL; number++) {
        struct sigaction inherited;
        if (is_caught(number) && REAL(sigaction)(number, NULL, &inherited) == 0 &&
            inherited.sa_handler == SIG_DFL)
            handlers_exchange(number, &inherited, NULL);
    }
}

DECLARE_REAL(pthread_cancel);

// From 2.34, libc installs its handler on the first cancellation, just before it sends the signal.
// So the first is aimed at a copy of this thread's descriptor, which cannot be cancelled.
static void cancel_decoy(size_t descriptor_bytes)
{
    int state;
    void *decoy = __builtin_alloca_with_align(descriptor_bytes, 512);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    REAL(memcpy)(decoy, (const void *)pthread_self(), descriptor_bytes);
    REAL(pthread_cancel)((pthread_t)decoy);
    pthread_setcancelstate(state, NULL);
}

static void wrap_cancellation(void)
{
    size_t descriptor_bytes = glibc_thread_bytes();
    if (descriptor_bytes)
        cancel_decoy(descriptor_bytes);
    struct kernel_action action = {0};
    sighandler_t replaced;
    os(rt_sigaction, SIGCANCEL, 0, &action, KERNEL_SIGSET_BYTES);
    action.handler = wrap(SIGCANCEL, action.handler, &replaced);
    os(rt_sigaction, SIGCANCEL, &action, 0, KERNEL_SIGSET_BYTES);
}

// The signal may find a thread in a copy, and libc unwinds from where it is.
INTERCEPTOR(int, pthread_cancel, pthread_t thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (options.inserts_checks)
        pthread_once(&once, wrap_cancellation);
    return REAL(pthread_cancel)(thread);
}
