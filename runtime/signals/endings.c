#include "signals/endings.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/process.h"
#include "base/real.h"
#include "base/symbols.h"
#include "checkers/logs/exceptions.h"
#include "pausing/interruptions.h"
#include "reporting/report.h"
#include "reporting/verdict.h"
#include "signals/actions.h"
#include "signals/faults.h"
#include "stacks/unwind.h"

#include <time.h>

// The crash that the program's handler is dealing with. A long jump can leave it stale.
static THREAD_LOCAL struct crash {
    const siginfo_t *info;
    const ucontext_t *context;
    uintptr_t pc;
} handled;

static THREAD_LOCAL bool is_reported;
static int dying_thread;

bool endings_is_crash(int number)
{
    return number == SIGABRT || number == SIGFPE || number == SIGILL || number == SIGTRAP ||
           number == SIGSEGV || number == SIGBUS;
}

bool endings_catch(int number)
{
    return number == SIGABRT || number == SIGFPE || number == SIGILL || number == SIGTRAP ||
           number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT ||
           number == SIGPIPE || number == SIGALRM || number == SIGUSR1 || number == SIGUSR2;
}

static bool is_aborting(const ucontext_t *context)
{
    enum { FRAMES_INSIDE = 6 };
    uintptr_t start = (uintptr_t)symbols_next_definition("abort");
    const Elf64_Sym *symbol = module_symbol(link_map_holding((void *)start), "abort");
    struct unwinder unwinder = {.frame = arch_registers_of(context), .was_interrupted = true};
    bool is_inside = false;
    lock_acquire(LOCK_STACKS);
    for (int depth = 0; symbol && depth < FRAMES_INSIDE && !is_inside; depth++) {
        if (unwind_step(&unwinder) == STEP_NONE)
            break;
        is_inside = unwinder.frame.pc - start < symbol->st_size;
    }
    lock_release(LOCK_STACKS);
    return is_inside;
}

static void report_crash(struct crash crash, uint32_t circumstances)
{
    if (is_reported)
        return;
    is_reported = true;
    int sender = crash.info->si_code <= 0 ? crash.info->si_pid : 0;
    bool gives_up = crash.info->si_signo == SIGABRT && sender == os_getpid();
    struct thrown thrown = gives_up ? exceptions_current() : (struct thrown){0};
    const uintptr_t *last_words = gives_up ? symbols_next_definition("__abort_msg") : NULL;

    uintptr_t address = crash.info->si_code > 0 ? (uintptr_t)crash.info->si_addr : thrown.object;
    struct event *event = report_begin(TRIGGER_SIGNAL, NULL, address);
    event->facts.death = (struct death_facts){
        .thrown = {thrown.type, thrown.what},
        .last_words = last_words && *last_words ? *last_words + sizeof(unsigned) : 0,
        .sender = sender,
    };
    event->signal = crash.info->si_signo;
    event->signal_code = crash.info->si_code;
    event->circumstances = circumstances | (process_is_fork_child ? CIRCUMSTANCE_FORK_CHILD : 0);
    event->access = arch_describe_fault(crash.context, event->registers);
    // The kernel leaves the description of an earlier fault in every context.
    if (crash.info->si_code <= 0 || (event->signal != SIGSEGV && event->signal != SIGBUS))
        event->access = ACCESS_UNKNOWN;
    report_send(crash.context, os_getpid());
}

// Only the stack can tell: a long jump or an exception may have left the handler.
static bool is_in_handler(void)
{
    if (!handled.context)
        return false;
    struct unwinder unwinder = {.frame = arch_registers_here()};
    bool is_inside = false;
    lock_acquire(LOCK_STACKS);
    for (int depth = 0; depth < ERROR_FRAMES && !is_inside; depth++) {
        if (unwind_step(&unwinder) == STEP_NONE)
            break;
        is_inside = unwinder.was_interrupted && unwinder.frame.pc == handled.pc &&
                    unwinder.frame.sp == arch_registers_of(handled.context).sp;
    }
    lock_release(LOCK_STACKS);
    return is_inside;
}

void endings_report_handled_crash(void)
{
    if (is_in_handler() && (handled.info->si_code > 0 || is_aborting(handled.context)))
        report_crash(handled, CIRCUMSTANCE_HANDLED);
}

void endings_note_reported(void)
{
    is_reported = true;
}

void endings_wait_if_dying(void)
{
    // A fork child has only a copy of the id, and a thread that is gone does not answer.
    for (int tid; (tid = load_acquire(&dying_thread)) && tid != os_gettid() &&
                  os(tgkill, os_getpid(), tid, 0) == 0;)
        os(nanosleep, &(struct timespec){.tv_nsec = 10000000});
}

void endings_check_before_leaving(const char *call)
{
    endings_wait_if_dying();
    CALL_HOOKS(process_leaves, call);
}

bool endings_have_come(void)
{
    return load_acquire(&dying_thread) && dying_thread == os_gettid();
}

static void begin_dying(int number)
{
    os_block_signals();  // until the handler returns
    if (!replace_atomically(&dying_thread, &(int){0}, os_gettid())) {
        endings_wait_if_dying();
        store_release(&dying_thread, os_gettid());
    }
    report_dying_signal = number;
}

void endings_die(siginfo_t *info, ucontext_t *context)
{
    if (process_is_own()) {
        begin_dying(info->si_signo);
        endings_check_before_leaving("signal");
        verdict_give(-info->si_signo);
    }
    signals_die_on_return(info, context);
}

static bool send_again_shortly(int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec delay = {.it_value.tv_nsec = 200000};
    int timer = 0;
    return os(timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           os(timer_settime, timer, 0, &delay) == 0;
}

void endings_take_default(siginfo_t *info, ucontext_t *context)
{
    int number = info->si_signo;
    bool is_crash = endings_is_crash(number);
    if (os_getpid() == 1 && !is_crash) {  // The kernel spares a namespace's first process.
        os_block_signals();
        interruption_make_good(context, (struct waiting_call){.number = -1}, 0);
        return;
    }
    // Another thread's report may be waiting for that lock, and we would wait for the report.
    if (!is_crash && locks_are_held() && send_again_shortly(number))
        return;
    if (is_crash && process_is_own()) {
        faults_report_handled_crash((const void *)arch_registers_of(context).sp);
        begin_dying(number);
        report_crash(is_in_handler() ? handled : (struct crash){info, context, 0}, 0);
    }
    endings_die(info, context);
}

static bool is_pending_with_default(int number)
{
    uint64_t pending = 0;
    os(rt_sigpending, &pending, KERNEL_SIGSET_BYTES);
    return pending >> (number - 1) & 1 && signals_has_default_action(number);
}

void endings_call_handler(void (*handler)(int, siginfo_t *, void *), siginfo_t *info,
                          ucontext_t *context)
{
    int number = info->si_signo;
    struct crash outer = handled, crash = {info, context, arch_pc(context)};
    if (endings_is_crash(number))
        handled = crash;
    handler(number, info, context);
    handled = outer;
    if (!endings_is_crash(number) || !process_is_own())
        return;
    // abort now restores the default action by itself. Or the handler has, and has raised the
    // signal again, which no longer says where it came from.
    if ((number == SIGABRT && is_aborting(context)) || is_pending_with_default(number)) {
        begin_dying(number);
        report_crash(crash, 0);
        endings_die(info, context);
    }
}

static bool would_end_process(pid_t target, int number)
{
    uint64_t blocked = 0;
    if (!endings_catch(number) || threads_running() < 2 || !process_is_own() ||
        (target != 0 && target != os_getpid() && target != -os(getpgid, 0)))
        return false;
    os(rt_sigprocmask, SIG_BLOCK, 0, &blocked, KERNEL_SIGSET_BYTES);
    return !(blocked >> (number - 1) & 1) && signals_has_default_action(number);
}

// Such a call never returns natively, even where it is another thread that gets the signal.
DECLARE_REAL(kill);
INTERCEPTOR(int, kill, pid_t target, int number)
{
    enum { MOST_PAUSES = 500 };  // A thread in sigwait may take it instead.
    bool is_last = would_end_process(target, number);
    int result = REAL(kill)(target, number);
    if (is_last && result == 0) {
        for (int pauses = 0; pauses < MOST_PAUSES && !load_acquire(&dying_thread); pauses++)
            os(nanosleep, &(struct timespec){.tv_nsec = 1000000});
        endings_wait_if_dying();
    }
    return result;
}
