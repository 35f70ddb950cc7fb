#include "intercept/handlers.h"

#include "base/os.h"
#include "base/real.h"
#include "base/symbols.h"
#include "inserted/contexts.h"
#include "process/lifecycle.h"
#include "session/session.h"

#include <pthread.h>
#include <string.h>

enum { SIGCANCEL = 32 };

static sighandler_t handlers[NSIG];

// x86-64 passes a context to every handler, whatever its flags.
static void deliver(int number, siginfo_t *info, void *context)
{
    struct shown shown = context_show_original(context);
    if (number == SIGFPE || number == SIGILL || number == SIGTRAP)
        context_hand_over_fault(info, context, shown);
    ((void (*)(int, siginfo_t *, void *))(void *)load_acquire(&handlers[number]))(number, info,
                                                                                  context);
    context_resume(context, shown);
}

#define DELIVER ((sighandler_t)(void *)deliver)

sighandler_t handlers_wrap(int number, sighandler_t handler, sighandler_t *replaced)
{
    if (!options.inserts_checks || number <= 0 || number >= NSIG)
        return handler;
    bool is_function = handler != SIG_DFL && handler != SIG_IGN && handler != SIG_ERR &&
                       handler != SIG_HOLD && handler != DELIVER;
    // A vfork child has handlers of its own, but not this table.
    if (!is_function || !runtime_owns_process()) {
        *replaced = load_acquire(&handlers[number]);
        return handler;
    }
    *replaced = __atomic_exchange_n(&handlers[number], handler, __ATOMIC_ACQ_REL);
    return DELIVER;
}

sighandler_t handlers_unwrap(sighandler_t kernels, sighandler_t replaced)
{
    return kernels == DELIVER ? replaced : kernels;
}

uint64_t handlers_block_signals(void)
{
    uint64_t handled = 0, before = 0;
    for (int number = 1; number < NSIG; number++)
        handled |= (uint64_t)(handlers[number] != NULL) << (number - 1);
    os(rt_sigprocmask, SIG_BLOCK, &handled, &before, KERNEL_SIGSET_BYTES);
    return before;
}

DECLARE_REAL(pthread_cancel);

// libc installs its handler on the first cancellation, just before it sends the signal. So the
// first is aimed at a copy of this thread's descriptor, which cannot be cancelled.
static void wrap_cancellation(void)
{
    const uint32_t *descriptor_bytes = symbols_next_definition("_thread_db_sizeof_pthread");
    if (!descriptor_bytes)
        return;
    int state;
    void *decoy = __builtin_alloca_with_align(*descriptor_bytes, 512);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    REAL(memcpy)(decoy, (const void *)pthread_self(), *descriptor_bytes);
    REAL(pthread_cancel)((pthread_t)decoy);
    pthread_setcancelstate(state, NULL);

    struct kernel_action action = {0};
    sighandler_t replaced;
    os(rt_sigaction, SIGCANCEL, 0, &action, KERNEL_SIGSET_BYTES);
    action.handler = handlers_wrap(SIGCANCEL, action.handler, &replaced);
    os(rt_sigaction, SIGCANCEL, &action, 0, KERNEL_SIGSET_BYTES);
}

// Only asynchronous cancellation can find a thread in a copy, and must unwind from there.
DECLARE_REAL(pthread_setcanceltype);
INTERCEPTOR(int, pthread_setcanceltype, int type, int *before)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (type == PTHREAD_CANCEL_ASYNCHRONOUS && options.inserts_checks)
        pthread_once(&once, wrap_cancellation);
    return REAL(pthread_setcanceltype)(type, before);
}
