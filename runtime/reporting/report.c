#include "reporting/report.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "lookup/slots.h"
#include "reporting/afl.h"
#include "reporting/held_threads.h"
#include "reporting/raw_facts.h"
#include "reporting/stop.h"
#include "reporting/verdict.h"
#include "session/session.h"
#include "stacks/unwind.h"
#include "threads/thread.h"

#include <errno.h>

// LOCK_REPORT covers all of these.
static struct event event;
static uint64_t signals_before, key;
static int errno_before;
static struct {
    uint64_t key;
    uint64_t *repeats;
} answers[4096];
static uint32_t times_forgotten;

// These are no mistake of the program's, or show in how it dies.
static bool may_go_unsaid(enum trigger trigger)
{
    return trigger == TRIGGER_LOG || trigger == TRIGGER_FAILED_ALLOCATION ||
           trigger == TRIGGER_SIGNAL || trigger == TRIGGER_SYMBOLS || trigger == TRIGGER_SIGHTING;
}

static void take_locks(void)
{
    if (options.saves_dump)
        lock_acquire(LOCK_GRAPHS);  // holding the threads takes every lock, and this one is first
    lock_acquire(LOCK_REPORT);
}

static void release_locks(void)
{
    lock_release(LOCK_REPORT);
    if (options.saves_dump)
        lock_release(LOCK_GRAPHS);
}

struct event *report_begin(enum trigger trigger, const char *call, uintptr_t address)
{
    CALL_HOOKS(report_begins);
    uint64_t mask = os_block_signals();
    take_locks();
    signals_before = mask;
    errno_before = errno;
    event = (struct event){
        .trigger = trigger,
        .address = address,
        .pid = (int32_t)os_getpid(),
        .thread = thread_number(),
        .root = (uintptr_t)&root,
        .inserts_checks = options.inserts_checks,
        .circumstances = options.fill ? CIRCUMSTANCE_EXPERIMENT : 0,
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

static uint64_t key_of_event(uint32_t detail)
{
    uint64_t hash = hash_combine(hash_combine(event.trigger + 1, detail), event.python_stack);
    hash = hash_combine(hash,
                        hash_of_block(event.trigger == TRIGGER_POISON ? event.facts.first_poisoned
                                                                      : event.address));
    for (size_t i = 0; i < smaller(event.frame_count, STACK_DEPTH); i++)
        hash = hash_combine(hash, event.frames[i]);
    return hash_combine(hash, times_forgotten);
}

// A fault that is to stop the program, and that a debugger is shown first. Its thread holds the
// locks once more for that time, so that no other can end the process.
static struct {
    uint64_t key;
    int status;
} postponed;

static void postpone_stop(int status)
{
    take_locks();
    postponed.key = key;
    postponed.status = status;
}

static void settle_postponed_stop(void)
{
    if (postponed.key == key)
        verdict_stop(postponed.status);
    if (postponed.key)  // The user has steered the program past it.
        release_locks();
    postponed.key = 0;
}

static struct answer get_answer(const ucontext_t *context, uint32_t detail)
{
    static ucontext_t here;
    if (options.saves_dump && !context)
        getcontext(&here);
    threads_set_own_context(context ? context : &here);
    unwind_into_event(&event, context);
    key = key_of_event(detail);
    settle_postponed_stop();

    __auto_type known = &answers[key % COUNT_OF(answers)];
    struct answer answer = {.verdict = VERDICT_CONTINUE};
    if (known->key == key) {
        add_atomically(known->repeats, 1);
        answer.repeat_counter = known->repeats - reporting_session()->repeats;
        return answer;
    }
    if (session_is_under_afl)
        afl_end_run_if_certain(&event);
    if (!reporter_ask(&event, &answer) && !may_go_unsaid(event.trigger)) {
        raw_facts_print(&event);
        verdict_stop_unreported();
    }
    if (session_is_under_afl && answer.is_finding)  // A run that goes on is not saved.
        answer.verdict = VERDICT_STOP;
    if (answer.verdict == VERDICT_CONTINUE) {
        known->key = key;
        known->repeats = &reporting_session()->repeats[answer.repeat_counter];
    }
    return answer;
}

static void end_report(void)
{
    uint64_t mask = signals_before;
    errno = errno_before;
    release_locks();
    os_restore_signals(mask);
}

static void obey(struct answer answer)
{
    if (answer.verdict == VERDICT_STOP)
        verdict_stop(answer.exit_status);
    // A core should show a signal's finding.
    if (answer.is_finding && event.trigger != TRIGGER_SIGNAL)
        stop_keep_finding(NULL);
}

uint32_t report_send(const ucontext_t *context, uint32_t detail)
{
    struct answer answer = get_answer(context, detail);
    if (answer.is_finding && event.trigger != TRIGGER_SIGNAL)  // gdb has stopped for that already
        stop_in_debugger(false);
    obey(answer);
    end_report();
    return answer.repeat_counter;
}

bool report_send_fault(ucontext_t *context)
{
    struct answer answer = get_answer(context, 0);
    bool is_shown_later = answer.is_finding && stop_in_debugger(true);
    if (!is_shown_later)
        obey(answer);
    else if (answer.verdict == VERDICT_STOP)
        postpone_stop(answer.exit_status);
    end_report();
    if (is_shown_later)
        stop_when_handler_returns(context);
    return answer.verdict == VERDICT_STOP;
}

void report_forget_answers(void)
{
    add_atomically(&times_forgotten, 1);
}
