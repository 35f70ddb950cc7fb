// For the pytest plugin, which looks for damage and leaks while it still knows which test to blame.
#include "checkers/python/checkpoint.h"

#include "base/real.h"
#include "base/text.h"
#include "checkers/leaks/check.h"
#include "checkers/leaks/young.h"
#include "heap/patterns.h"
#include "reporting/report.h"
#include "session/session.h"
#include "stacks/python/frames.h"
#include "threads/thread.h"

static bool is_starting_up;

void checkpoint_begin_start_up(char *const *environment)
{
    is_starting_up =
        options.guard == GUARD_ALL && environment_value(environment, START_UP_VARIABLE);
    if (is_starting_up)
        options.guard = GUARD_AUTO;
}

INTERCEPTOR(void, redzone_end_start_up, void)
{
    if (!is_starting_up || !this_thread)
        return;
    is_starting_up = false;
    options.guard = GUARD_ALL;
    int64_t *outcomes = this_thread->counters->outcomes;
    outcomes[OUTCOME_START_UP] += outcomes[OUTCOME_NOT_CHOSEN];
    outcomes[OUTCOME_NOT_CHOSEN] = 0;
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
