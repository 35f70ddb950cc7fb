#include "reporting/verdict.h"

#include "base/lock.h"
#include "base/process.h"
#include "base/text.h"
#include "reporting/family.h"
#include "reporting/stop.h"
#include "session/own_reporter.h"
#include "session/roster.h"
#include "session/session.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

bool report_flushes_streams;
int report_dying_signal;
void (*report_before_stopping)(void);

// LOCK_REPORT covers these.
static struct session_file *late_session;
static char late_path[PATH_MAX];

struct session_file *reporting_session(void)
{
    return late_session ? late_session : session;
}

static bool start_late_session(void)
{
    if (!own_reporter_start(environ, ATTEND_LATE_FINDINGS, late_path))
        return false;
    late_session = session_open(late_path);
    return late_session;
}

bool reporter_ask(const struct event *event, struct answer *answer)
{
    ASSERT(lock_is_held(LOCK_REPORT));
    if (reporting_session()->magic && mailbox_ask(&reporting_session()->mailbox, event, answer))
        return true;
    return event->trigger != TRIGGER_FINISH && event->trigger != TRIGGER_SIGHTING &&
           start_late_session() && mailbox_ask(&late_session->mailbox, event, answer);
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
    static struct event finish = {.trigger = TRIGGER_FINISH};
    finish.pid = os_getpid();
    finish.root = (uintptr_t)&root;
    finish.facts.exit_status = own_status;
    finish.circumstances = process_is_fork_child ? CIRCUMSTANCE_FORK_CHILD : 0;
    if (!reporter_ask(&finish, &answer))  // It may have missed a child's finding.
        return reporting_session()->reporter_has_failed ? FAILED_STATUS : -1;
    if (reporting_session()->has_findings && answer.exit_status > 0)
        family_tell(answer.exit_status, true);
    return answer.exit_status;
}

static _Noreturn void stop(int status)
{
    if (report_flushes_streams)
        fcloseall();
    roster_leave();
    if (report_dying_signal)
        os_die_by(report_dying_signal);
    if (session_is_under_afl)
        os_die_by(SIGABRT);
    os_exit(status);
}

void verdict_call_program(void)
{
    void (*callback)(void) = __atomic_exchange_n(&report_before_stopping, NULL, __ATOMIC_RELAXED);
    if (callback)
        callback();
}

void verdict_stop(int status)
{
    roster_leave();
    close_owned_session(report_dying_signal ? -report_dying_signal : status);
    verdict_call_program();
    if (options.aborts_when_stopped && !report_dying_signal) {
        stop_prepare_kernel_core();
        os_die_by(SIGABRT);
    }
    stop(status);
}

void verdict_stop_unreported(void)
{
    family_tell(FOUND_STATUS, false);
    stop(FOUND_STATUS);
}

// The process whose exit status is the verdict on its descendants too.
static int heard_of_descendant;

void verdict_note_descendant(int status)
{
    if (!session_is_joined() || session->owner_pid == os_getpid()) {
        session->descendants_status = status;
        heard_of_descendant = os_getpid();
    }
}

static int descendants_status(void)
{
    int news = family_take_news();
    if (news)
        verdict_note_descendant(news);
    bool is_ours = session->descendants_status &&
                   (heard_of_descendant == os_getpid() || session->owner_pid == os_getpid());
    return is_ours ? (int)session->descendants_status : 0;
}

bool verdict_hand_over(void)
{
    if (!process_is_own())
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

void verdict_give(int status)
{
    static const char after_descendant[] =
        "redzone: a process that this one started had a finding\n";
    lock_acquire(LOCK_REPORT);
    roster_leave();
    int verdict = close_owned_session(status);
    int descendants = descendants_status();
    if (verdict < 0 && descendants) {
        os(write, STDERR_FILENO, after_descendant, sizeof after_descendant - 1);
        verdict = descendants;
    }
    if (verdict >= 0 && status >= 0)
        stop(verdict);
    lock_release(LOCK_REPORT);
}
