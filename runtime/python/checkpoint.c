// For the pytest plugin, which looks for damage while it still knows which test to blame.
#include "base/real.h"
#include "heap/patterns.h"

INTERCEPTOR(void, redzone_check_heap, void)
{
    patterns_check_heap("redzone_check_heap");
}
