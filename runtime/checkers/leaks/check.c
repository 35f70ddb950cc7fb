#include "checkers/leaks/check.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "checkers/leaks/blocks.h"
#include "checkers/leaks/scan.h"
#include "checkers/leaks/young.h"
#include "heap/limits.h"
#include "pausing/deadlines.h"
#include "reporting/mailbox.h"
#include "reporting/report.h"
#include "session/asan_options.h"
#include "session/session.h"
#include "stacks/owners.h"
#include "stacks/python/extensions.h"
#include "stacks/python/frames.h"

#include <sched.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// A program that defines these gets them exported, because this library mentions them.
extern EXPORT const char *__lsan_default_options(void) __attribute__((weak));
extern EXPORT const char *__lsan_default_suppressions(void) __attribute__((weak));
extern EXPORT int __lsan_is_turned_off(void) __attribute__((weak));

// The registers of a fork child's other threads are gone, and with them perhaps the only pointers.
static bool leaks_are_unknowable;
bool leaks_await_finalization;
THREAD_LOCAL uintptr_t leaks_live_stack_at_exit;

// LOCK_REPORT covers it.
static struct scan_result result;

// Holding the threads takes every lock, and these two come first.
static void lock_for_scan(void)
{
    lock_acquire(LOCK_GRAPHS);
    lock_acquire(LOCK_REPORT);
}

static void begin_result(void)
{
    result = (struct scan_result){
        .default_suppressions =
            __lsan_default_suppressions ? (uintptr_t)__lsan_default_suppressions() : 0,
        .extensions = (uintptr_t)extensions.addresses,
        .extension_count = extensions.count,
    };
}

static bool is_left_on(void)
{
    const char *texts[] = {asan_default_options(), environment_value(environ, "ASAN_OPTIONS"),
                           __lsan_default_options ? __lsan_default_options() : NULL,
                           environment_value(environ, "LSAN_OPTIONS")};
    return options.overrides_detect_leaks || asan_switches_in(texts, COUNT_OF(texts)).detect_leaks;
}

static bool is_wanted(void)
{
    return options.leaks != LEAKS_OFF && this_thread && is_left_on() && scan_has_candidates() &&
           !(__lsan_is_turned_off && __lsan_is_turned_off());
}

static bool scan(enum scan_purpose purpose, uintptr_t sp)
{
    struct world world;
    begin_result();
    bool is_stopped = world_stop(&world, sp);
    bool is_scanned = is_stopped && scan_heap(&world, purpose, &result);
    if (is_scanned)
        young_learn_holders();
    blocks_end();
    if (is_stopped)
        world_resume(&world);
    return is_scanned;
}

static bool check(const char *call, enum scan_purpose purpose, uintptr_t sp)
{
    static uint32_t checks;
    uint64_t mask = os_block_signals();
    lock_for_scan();
    bool is_scanned = !leaks_are_unknowable && scan(purpose, sp);
    if (!is_scanned && !leaks_are_unknowable && limits_give_way_to_program()) {
        scan_discard();
        is_scanned = scan(purpose, sp);
    }
    lock_release(LOCK_GRAPHS);
    bool has_found = is_scanned && scan_found_candidates();
    if (has_found) {
        report_begin(TRIGGER_LEAKS, call, (uintptr_t)&result);
        has_found = report_send(NULL, ++checks) != NOT_MINE_COUNTER;
    } else if (!is_scanned) {
        add_atomically(&session->leak_scans_failed, 1);
    } else if (result.group_count) {
        session->others_leaked = true;
    }
    scan_discard();
    lock_release(LOCK_REPORT);
    os_restore_signals(mask);
    return has_found;
}

// Not inlined, so that the frame with the caller's registers lies above the scan's own.
static NOINLINE bool check_from_here(const char *call, enum scan_purpose purpose)
{
    volatile bool has_found = check(call, purpose, (uintptr_t)__builtin_frame_address(0));
    return has_found;
}

static NOINLINE bool check_if_wanted(const char *call, enum scan_purpose purpose)
{
    __builtin_unwind_init();
    volatile bool has_found = is_wanted() && check_from_here(call, purpose);
    return has_found;
}

bool leaks_check_now(const char *call)
{
    return check_if_wanted(call, SCAN_FOR_LEAKS);
}

void leaks_check_at_exit(void)
{
    if (!is_wanted())
        return;
    // After main has returned, exit's frames lie over its dead ones and keep their stale words.
    stack_id stack = depot_capture(&this_thread->recent_stacks, CALLER("exit"), WHOLE_STACK);
    if (leaks_live_stack_at_exit)
        check("exit", SCAN_FOR_LEAKS, leaks_live_stack_at_exit);
    else if (thread_number() == 1 && stack_is_past_main(stack))
        check("exit", SCAN_FOR_LEAKS, thread_own_stack().high);
    else
        leaks_check_now("exit");
}

void leaks_check_before_finalization(void)
{
    if (!__atomic_exchange_n(&leaks_await_finalization, false, __ATOMIC_ACQ_REL))
        return;
    int saved_errno = errno;
    frames_clear_popped();
    check_if_wanted("Py_Finalize", SCAN_FOR_SURPLUS_TOO);
    extensions.are_finalized = true;
    errno = saved_errno;
}

static struct request_for_scan {
    struct outside_request asked;
    int pid;
    bool is_stopped;  // if not, the copy says only that
    struct world world;
    _Alignas(16) char stack[64 * KB];
} request;

// Runs in a copy of the process, so that the original goes on at once.
static _Noreturn void scan_copy_and_report(void)
{
    static struct event event;
    os(close_range, 0, ~0U, 0);
    struct session_file *asker = session_open(request.asked.session_path);
    event = (struct event){.trigger = TRIGGER_LEAKS, .pid = request.pid, .root = (uintptr_t)&root};
    if (request.is_stopped && scan_heap(&request.world, SCAN_FOR_GROWTH_TOO, &result))
        event.address = (uintptr_t)&result;
    if (asker)
        mailbox_ask(&asker->mailbox, &event, &(struct answer){0});
    os_exit(0);
}

// Exits without a signal, so that the program neither gets a SIGCHLD nor has a child to wait for.
static int detach(void *stopped_at)
{
    if (os(clone, SIGCHLD) == 0) {
        result.pause_nanoseconds = monotonic_now() - *(uint64_t *)stopped_at;
        scan_copy_and_report();
    }
    return 0;
}

bool leaks_sent_signal(const siginfo_t *info)
{
    return signal_is_request(info) || world_sent_signal(info);
}

void leaks_answer(const struct outside_request *asked, ucontext_t *context)
{
    static uint64_t times_asked;
    uint64_t started = monotonic_now();
    lock_for_scan();
    request.asked = *asked;
    request.pid = os_getpid();
    begin_result();
    result.times_asked = times_asked++;
    request.is_stopped = world_stop(&request.world, world_live_stack(context));
    int helper =
        clone(detach, request.stack + sizeof request.stack, CLONE_VM | CLONE_VFORK, &started);
    if (helper > 0)
        os(wait4, helper, 0, __WCLONE);
    if (request.is_stopped) {
        scan_mark_all_seen();
        world_resume(&request.world);
    }
    lock_release(LOCK_GRAPHS);
    lock_release(LOCK_REPORT);
}

void leaks_after_fork(void)
{
    leaks_are_unknowable |= threads_running() > 1;
}
