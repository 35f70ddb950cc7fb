#include "intercept/forks.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/newer_headers.h"
#include "base/process.h"
#include "base/real.h"
#include "intercept/loads.h"
#include "reporting/family.h"
#include "reporting/verdict.h"
#include "session/roster.h"

#include <unistd.h>

int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

void forks_adopt_child(void)
{
    process_id = os_getpid();
    process_is_fork_child = true;
    process_has_forked = false;
    report_dying_signal = 0;
    roster_count_process(1);
    CALL_HOOKS(child_begins);
}

// glibc takes this lock after the fork handlers, and its holder may be waiting for a stream whose
// owner is allocating. So it must come before ours, as it does before glibc's allocator's.
void _IO_list_lock(void), _IO_list_unlock(void), _IO_list_resetlock(void);

static void before_fork(void)
{
    process_has_forked = true;
    _IO_list_lock();
    locks_acquire_all();
    family_prepare_fork();
}

static void after_fork_in_parent(void)
{
    locks_release_all();
    _IO_list_unlock();
}

static void after_fork_in_child(void)
{
    _IO_list_resetlock();
    forks_adopt_child();
    CALL_HOOKS(child_begins_with_handlers);
    locks_release_all();
    loads_notice_all();
}

DECLARE_REAL(__register_atfork);

void forks_start(void)
{
    REAL(__register_atfork)(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
}

INTERCEPTOR(int, __register_atfork, void (*prepare)(void), void (*parent)(void),
            void (*child)(void), void *module)
{
    runtime_start();
    return REAL(__register_atfork)(prepare, parent, child, module);
}

DECLARE_REAL(_Fork);
INTERCEPTOR(pid_t, _Fork, void)
{
    process_has_forked = true;
    family_prepare_child();
    pid_t pid = REAL(_Fork)();
    if (pid == 0 && process_id)
        forks_adopt_child();
    return pid;
}
