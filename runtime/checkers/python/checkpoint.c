// For the pytest plugin, which looks for damage and leaks while it still knows which test to blame.
#include "checkers/python/checkpoint.h"

#include "base/real.h"
#include "base/text.h"
#include "checkers/leaks/check.h"
#include "checkers/leaks/young.h"
#include "heap/patterns.h"
#include "heap/policy.h"
#include "heap/quarantine.h"
#include "reporting/report.h"
#include "session/session.h"
#include "stacks/owners.h"
#include "stacks/python/frames.h"
#include "threads/thread.h"

static bool is_starting_up;
static enum guard later_guard;

void checkpoint_begin_start_up(char *const *environment)
{
    // Only its whole stack tells that a lost object was made by an import, and so is no leak.
    is_starting_up = options.leaks != LEAKS_ALL && !policy_keeps_stacks_brief &&
                     environment_value(environment, START_UP_VARIABLE);
    if (!is_starting_up)
        return;
    later_guard = options.guard;
    if (options.guard != GUARD_NONE)
        options.guard = options.inserts_checks ? GUARD_NONE : GUARD_AUTO;
    policy_keeps_stacks_brief = quarantine_is_short = true;
    quarantine_set_limits();
}

static void end_start_up(void)
{
    if (!this_thread || !__atomic_exchange_n(&is_starting_up, false, __ATOMIC_ACQ_REL))
        return;
    options.guard = later_guard;
    policy_keeps_stacks_brief = quarantine_is_short = false;
    quarantine_set_limits();
    if (later_guard != GUARD_ALL)
        return;
    int64_t *outcomes = this_thread->counters->outcomes;
    outcomes[OUTCOME_START_UP] += outcomes[OUTCOME_NOT_CHOSEN];
    outcomes[OUTCOME_NOT_CHOSEN] = 0;
}

void checkpoint_notice_module(const struct module_record *module, const struct segments *segments)
{
    (void)segments;
    if (is_starting_up && module_may_be_mine((struct module_record *)module))
        end_start_up();
}

INTERCEPTOR(void, redzone_end_start_up, void)
{
    end_start_up();
}

// A mistake that an earlier test made with the same stack must fail this one too.
INTERCEPTOR(void, redzone_begin_test, void)
{
    report_forget_answers();
    young_begin();
}

INTERCEPTOR(void, redzone_check_heap, void)
{
    patterns_check_heap("redzone_check_heap");
}

INTERCEPTOR(void, redzone_enter_phase, enum phase phase)
{
    young_note_phase(phase);
}

INTERCEPTOR(enum young, redzone_judge_young, enum phase least)
{
    return young_judge(least);
}

INTERCEPTOR(int, redzone_check_new_leaks, void)
{
    frames_clear_popped();
    return leaks_check_now("test");
}
