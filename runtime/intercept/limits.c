// The program may tighten its limits, and lock its memory, while it runs.
#include "heap/limits.h"

#include "base/hooks.h"
#include "base/process.h"
#include "base/real.h"
#include "heap/locking.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/types.h>

static int after_setting(int resource, int result)
{
    bool is_on_memory = resource == RLIMIT_AS || resource == RLIMIT_DATA;
    if (result == 0 && is_on_memory && runtime_start() && process_is_own()) {
        size_t before = os_mapping_limit;
        limits_notice();
        if (os_mapping_limit < before)
            limits_give_way_to_program();
    }
    return result;
}

DECLARE_REAL(setrlimit);
INTERCEPTOR(int, setrlimit, int resource, const struct rlimit *limit)
{
    return after_setting(resource, REAL(setrlimit)(resource, limit));
}
INTERCEPTOR_ALIAS(setrlimit64, setrlimit);

DECLARE_REAL(prlimit);
INTERCEPTOR(int, prlimit, pid_t pid, int resource, const struct rlimit *limit,
            struct rlimit *before)
{
    return after_setting(limit ? resource : -1, REAL(prlimit)(pid, resource, limit, before));
}
INTERCEPTOR_ALIAS(prlimit64, prlimit);

DECLARE_REAL(mlockall);
INTERCEPTOR(int, mlockall, int flags)
{
    if (!runtime_start() || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) ||
        !(flags & ~MCL_ONFAULT))
        return REAL(mlockall)(flags);
    long result = locking_begin(flags);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : 0;
}

DECLARE_REAL(munlockall);
INTERCEPTOR(int, munlockall, void)
{
    if (runtime_start())
        locking_end();
    return REAL(munlockall)();
}
