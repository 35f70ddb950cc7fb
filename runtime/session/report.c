#include "session/report.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "descriptors/closes.h"
#include "inserted/loading.h"
#include "inspection/stop.h"
#include "inspection/threads.h"
#include "intercept/signals.h"
#include "process/lifecycle.h"
#include "process/thread.h"
#include "session/attendant.h"
#include "session/mailbox.h"
#include "session/roster.h"
#include "session/session.h"
#include "stacks/modules.h"
#include "stacks/unwind.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

bool report_flushes_streams;
int report_dying_signal;
void (*report_before_stopping)(void);

// LOCK_REPORT covers all of these.
static struct event event;
static uint64_t signals_before;
static struct session_file *late_session;
static char late_path[PATH_MAX];
static struct {
    uint64_t key;
    uint64_t *repeats;
} answers[4096];
static uint32_t times_forgotten;

static struct session_file *reporting_session(void)
{
    return late_session ? late_session : session;
}

static bool start_late_session(void)
{
    if (!attendant_start(environ, ATTEND_LATE_FINDINGS, late_path))
        return false;
    late_session = session_open(late_path);
    return late_session;
}

static bool ask(struct answer *answer)
{
    if (reporting_session()->magic && mailbox_ask(&reporting_session()->mailbox, &event, answer))
        return true;
    return event.trigger != TRIGGER_FINISH && start_late_session() &&
           mailbox_ask(&late_session->mailbox, &event, answer);
}

// These are no mistake of the program's, or show in how it dies.
static bool may_go_unsaid(enum trigger trigger)
{
    return trigger == TRIGGER_LOG || trigger == TRIGGER_FAILED_ALLOCATION ||
           trigger == TRIGGER_SIGNAL;
}

static void print_raw_facts(void)
{
    static const char *const triggers[] = {
        [TRIGGER_FAULT] = "invalid access",
        [TRIGGER_RANGE] = "range outside a live block",
        [TRIGGER_OVERLAP] = "overlapping copy",
        [TRIGGER_INVALID_RELEASE] = "invalid free",
        [TRIGGER_MISMATCHED_RELEASE] = "mismatched free",
        [TRIGGER_POISON] = "access to poisoned memory",
        [TRIGGER_LEAKS] = "leaks, listed",
        [TRIGGER_DESCRIPTOR] = "misuse of the descriptor",
        [TRIGGER_LOCK] = "misuse of the lock",
        [TRIGGER_CALLBACK] = "call of a released callback",
        [TRIGGER_DAMAGE] = "damaged heap pattern",
    };
    static char lines[16 * KB];
    struct text text = TEXT_IN(lines);
    text_add(&text, "redzone: error: ");
    text_add(&text, triggers[event.trigger]);
    text_add(&text, " at 0x");
    text_add_number(&text, event.address, 16);
    struct slot slot = slot_at(event.address);
    if (slot.span && slot.block->state != BLOCK_STATE_UNUSED) {
        text_add(&text, slot.block->state >= BLOCK_STATE_FREED ? ", by the freed " : ", by the ");
        text_add_number(&text, block_size(slot), 10);
        text_add(&text, "-byte block at 0x");
        text_add_number(&text, block_start(slot), 16);
    }
    lock_acquire(LOCK_STACKS);
    for (size_t i = 0; i < smaller(event.frame_count, STACK_DEPTH); i++) {
        const struct module_record *module = module_at(event.frames[i] - 1);
        text_add(&text, "\n  ");
        text_add(&text, module ? module->path : "?");
        text_add(&text, "+0x");
        text_add_number(&text, event.frames[i] - 1 - (module ? module->bias : 0), 16);
    }
    lock_release(LOCK_STACKS);
    text_add(&text, "\nredzone: the reporter could not start, so these are the raw facts\n");
    os(write, STDERR_FILENO, lines, text.next - lines);
}

// The status to exit with, or a negative number for the program's own.
static int close_owned_session(int own_status)
{
    struct answer answer;
    if (reporting_session()->owner_pid != os_getpid())
        return -1;
    if (late_session && !session_is_joined()) {
        __builtin_memcpy(late_session->counters, session->counters, sizeof session->counters);
        __builtin_memcpy(late_session->built_in_modules, session->built_in_modules,
                         sizeof session->built_in_modules);
        late_session->counters_claimed = session->counters_claimed;
        late_session->backends_used = session->backends_used;
        late_session->processes = 1;
    }
    event.trigger = TRIGGER_FINISH;
    event.signal_code = own_status;
    if (ask(&answer))
        return answer.exit_status;
    // It may have missed a child's finding.
    return reporting_session()->reporter_has_failed ? FAILED_STATUS : -1;
}

static _Noreturn void stop(int status)
{
    if (report_flushes_streams)
        fcloseall();
    roster_leave();
    if (report_dying_signal)
        signals_die_by(report_dying_signal);
    os_exit(status);
}

struct event *report_begin(enum trigger trigger, const char *call, uintptr_t address)
{
    closes_settle_thread();
    uint64_t mask = os_block_signals();
    if (options.saves_dump)
        lock_acquire(LOCK_GRAPHS);  // holding the threads takes every lock, and this one is first
    lock_acquire(LOCK_REPORT);
    signals_before = mask;
    event = (struct event){
        .trigger = trigger,
        .address = address,
        .pid = (int32_t)os_getpid(),
        .thread = thread_number(),
        .root = (uintptr_t)&root,
        .inserts_checks = options.inserts_checks,
    };
    text_add(&TEXT_IN(event.call), call ? call : "");
    return &event;
}

// The same instruction can overrun one block and touch another that was freed.
static uint64_t hash_of_block(uintptr_t address)
{
    struct slot slot = slot_at(address);
    if (!slot.span)
        return 0;
    bool is_freed = slot.block->state >= BLOCK_STATE_FREED;
    uint64_t history =
        (uint64_t)slot.block->allocated_stack << 32 | (is_freed ? slot.block->freed_stack : 0);
    return hash_combine(history, (address < block_start(slot)) + (address <= block_start(slot)));
}

static _Noreturn void stop_for_finding(int status)
{
    roster_leave();
    close_owned_session(report_dying_signal ? -report_dying_signal : status);
    void (*callback)(void) = __atomic_exchange_n(&report_before_stopping, NULL, __ATOMIC_RELAXED);
    if (callback)
        callback();
    if (options.aborts_when_stopped && !report_dying_signal) {
        stop_prepare_kernel_core();
        signals_die_by(SIGABRT);
    }
    stop(status);
}

static void release_locks(void)
{
    lock_release(LOCK_REPORT);
    if (options.saves_dump)
        lock_release(LOCK_GRAPHS);
}

// A fault that is to stop the program, and that a debugger has been shown first. Its thread keeps
// the locks meanwhile, so that no other can end the process.
static struct {
    uint64_t key;
    int status;
} postponed;

// Shared with fork children. One that cannot start a reporter has no other way to tell its
// ancestor.
static struct {
    int ancestor;
    bool has_unreported_finding;
} * family;

void report_prepare_fork(void)
{
    if (family || session_is_joined())
        return;
    long page =
        os(mmap, 0, root.page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
    if (page > 0) {
        family = (void *)page;
        family->ancestor = os_getpid();
    }
}

static uint32_t send_event(const ucontext_t *context, uint32_t detail, bool *shows_fault)
{
    static ucontext_t here;
    int saved_errno = errno;
    if (options.saves_dump && !context)
        getcontext(&here);
    threads_set_own_context(context ? context : &here);
    unwind_into_event(&event, context);
    uint64_t key = hash_combine(hash_combine(event.trigger + 1, detail), event.python_stack);
    key = hash_combine(
        key, hash_of_block(event.trigger == TRIGGER_POISON ? event.other_address : event.address));
    for (size_t i = 0; i < smaller(event.frame_count, STACK_DEPTH); i++)
        key = hash_combine(key, event.frames[i]);
    key = hash_combine(key, times_forgotten);

    if (postponed.key == key)
        stop_for_finding(postponed.status);
    if (postponed.key)  // The user has steered the program past it.
        release_locks();
    postponed.key = 0;

    __auto_type known = &answers[key % COUNT_OF(answers)];
    struct answer answer = {0};
    if (known->key == key) {
        add_atomically(known->repeats, 1);
    } else if (!ask(&answer)) {
        if (!may_go_unsaid(event.trigger)) {
            print_raw_facts();
            if (family)
                store_release(&family->has_unreported_finding, true);
            stop(FOUND_STATUS);
        }
        known->key = key;
        known->repeats = reporting_session()->repeats;
    } else {
        // A debugger has stopped for such a signal already, and a core should show its finding.
        bool is_signal = event.trigger == TRIGGER_SIGNAL;
        bool is_shown_later =
            answer.is_finding && !is_signal && stop_in_debugger(shows_fault != NULL);
        if (shows_fault)
            *shows_fault = is_shown_later;
        if (answer.verdict == VERDICT_STOP && is_shown_later) {
            postponed.key = key;
            postponed.status = answer.exit_status;
            errno = saved_errno;
            return 0;
        }
        if (answer.verdict == VERDICT_STOP)
            stop_for_finding(answer.exit_status);
        if (!is_shown_later && !is_signal)
            stop_keep_finding(NULL);
        known->key = key;
        known->repeats = &reporting_session()->repeats[answer.repeat_counter];
    }
    uint32_t counter = known->repeats - reporting_session()->repeats;
    uint64_t mask = signals_before;
    release_locks();
    os_restore_signals(mask);
    errno = saved_errno;
    return counter;
}

uint32_t report_send(const ucontext_t *context, uint32_t detail)
{
    return send_event(context, detail, NULL);
}

bool report_send_fault(ucontext_t *context)
{
    bool shows_fault = false;
    send_event(context, 0, &shows_fault);
    if (shows_fault)
        stop_when_handler_returns(context);
    if (shows_fault && postponed.key)
        inserted_suspend();
    return shows_fault && postponed.key;
}

void report_forget_answers(void)
{
    add_atomically(&times_forgotten, 1);
}

// The process whose exit status is the verdict on its descendants too.
static int heard_of_descendant;

void report_note_descendant(int status)
{
    if (!session_is_joined() || session->owner_pid == os_getpid()) {
        session->descendants_status = status;
        heard_of_descendant = os_getpid();
    }
}

static int descendants_status(void)
{
    if (family && family->ancestor == os_getpid() && family->has_unreported_finding)
        report_note_descendant(FOUND_STATUS);
    bool is_ours = session->descendants_status &&
                   (heard_of_descendant == os_getpid() || session->owner_pid == os_getpid());
    return is_ours ? (int)session->descendants_status : 0;
}

bool report_hand_over_verdict(void)
{
    if (!runtime_owns_process())
        return false;
    if (session_is_joined())
        return session->owner_pid == os_getpid() &&
               (session->has_findings || descendants_status() || roster_has_others());
    lock_acquire(LOCK_REPORT);
    bool is_owner = late_session && late_session->owner_pid == os_getpid();
    bool hands_over = descendants_status() ? is_owner || start_late_session()
                                           : is_owner && late_session->has_findings;
    if (hands_over) {
        late_session->descendants_status = descendants_status();
        text_add(&(struct text){session_path, session_path + PATH_MAX - 1}, late_path);
    }
    lock_release(LOCK_REPORT);
    return hands_over;
}

void report_finish(int status)
{
    static const char after_descendant[] =
        "redzone: a process that this one started had a finding\n";
    lock_acquire(LOCK_REPORT);
    roster_leave();
    int verdict = close_owned_session(status);
    if (verdict < 0 && descendants_status()) {
        os(write, STDERR_FILENO, after_descendant, sizeof after_descendant - 1);
        verdict = descendants_status();
    }
    if (verdict >= 0 && status >= 0)
        stop(verdict);
    lock_release(LOCK_REPORT);
}
