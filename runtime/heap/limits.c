#include "heap/limits.h"

#include "base/hooks.h"
#include "base/os.h"
#include "heap/guarded.h"
#include "heap/locking.h"
#include "heap/unguarding.h"

#include <sys/resource.h>

bool limits_count_writable;

static bool has_strict_overcommit(void)
{
    static char mode[4];
    if (!mode[0] && os_read_file("/proc/sys/vm/overcommit_memory", mode, sizeof mode) <= 0)
        mode[0] = '?';
    return mode[0] == '2';
}

void limits_notice(void)
{
    enum { SHARE_OF_A_STRICT_MACHINE = GB };
    size_t data = os_limit(RLIMIT_DATA);
    if (has_strict_overcommit())
        data = smaller(data, SHARE_OF_A_STRICT_MACHINE);
    limits_count_writable = data != SIZE_MAX;
    os_mapping_limit = smaller(smaller(os_address_space_limit(), data), locking_limit());
    quarantine_set_limits();
}

static bool checkers_give_way(void)
{
    bool has_given = false;
    CALL_HOOKS(memory_is_short, &has_given);
    return has_given;
}

bool limits_give_way(struct thread *thread)
{
    bool has_given = checkers_give_way();
    limits_notice();  // Another process may have changed them.
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
        has_given |= quarantine_release_all(thread, queue);
    has_given |= guarded_unmap_empty_spans();
    return unguard_if_out_of_mappings(thread) || has_given;
}

bool limits_give_way_to_program(void)
{
    struct thread *thread = this_thread ? thread_enter() : NULL;
    if (!thread)
        return checkers_give_way();
    bool has_given = limits_give_way(thread);
    thread_leave(thread);
    return has_given;
}
