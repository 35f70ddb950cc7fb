// The program may tighten its limits, and lock its memory, while it runs.
#include "heap/limits.h"

#include "base/hooks.h"
#include "base/process.h"
#include "base/real.h"
#include "heap/locking.h"
#include "intercept/checks.h"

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

static struct rlimit converted(struct rlimit limit, bool for_kernel)
{
    return (struct rlimit){os_limit_allowing_for_shadow(limit.rlim_cur, for_kernel),
                           os_limit_allowing_for_shadow(limit.rlim_max, for_kernel)};
}

DECLARE_REAL(prlimit);
INTERCEPTOR(int, prlimit, pid_t pid, int resource, const struct rlimit *limit,
            struct rlimit *before)
{
    bool converts = resource == RLIMIT_AS && root.shadow_offset && (!pid || pid == os_getpid());
    struct rlimit kernels;
    if (converts && limit) {
        kernels = converted((struct rlimit){FIELD(limit->rlim_cur), FIELD(limit->rlim_max)}, true);
        limit = os_can_read((uintptr_t)limit) ? &kernels : limit;
    }
    int result = REAL(prlimit)(pid, resource, limit, before);
    if (converts && before && result == 0)
        *before = converted(*before, false);
    return after_setting(limit ? resource : -1, result);
}
INTERCEPTOR_ALIAS(prlimit64, prlimit);

INTERCEPTOR(int, setrlimit, int resource, const struct rlimit *limit)
{
    return intercepted_prlimit(0, resource, limit, NULL);
}
INTERCEPTOR_ALIAS(setrlimit64, setrlimit);

INTERCEPTOR(int, getrlimit, int resource, struct rlimit *limit)
{
    check_range("getrlimit", ACCESS_WRITE, limit, sizeof *limit);
    return intercepted_prlimit(0, resource, NULL, limit);
}
INTERCEPTOR_ALIAS(getrlimit64, getrlimit);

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
