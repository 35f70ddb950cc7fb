#include "heap/soundness.h"

#include "base/lock.h"
#include "heap/quarantine.h"
#include "stacks/depot.h"

void soundness_assert(void)
{
    if (!IS_CHECKING_BUILD || locks_are_held())
        return;
    locks_acquire_all();
    spans_assert_sound();
    pools_assert_sound();
    quarantine_assert_sound();
    depot_assert_sound();
    locks_release_all();
}

void soundness_assert_now_and_then(void)
{
    enum { SLOTS_WALKED_PER_CALL = 256 };
    static size_t calls, due;
    if (add_atomically(&calls, 1) < due)
        return;
    due = calls + spans_count_slots() / SLOTS_WALKED_PER_CALL;
    soundness_assert();
}
