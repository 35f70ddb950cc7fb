// For the pytest plugin, which looks for damage and leaks while it still knows which test to blame.
#include "base/real.h"
#include "heap/patterns.h"
#include "leaks/check.h"
#include "leaks/scan.h"
#include "session/report.h"
#include "session/session.h"

// A mistake that an earlier test made with the same stack must fail this one too.
INTERCEPTOR(void, redzone_begin_test, void)
{
    report_forget_answers();
}

INTERCEPTOR(void, redzone_check_heap, void)
{
    patterns_check_heap("redzone_check_heap");
}

// Whether a block of the user's has been allocated since the last scan, and is still live.
INTERCEPTOR(int, redzone_has_new_blocks, void)
{
    return options.leaks != LEAKS_OFF && scan_has_candidates(true);
}

INTERCEPTOR(int, redzone_check_leaks, void)
{
    return leaks_check_now("test", false);
}
