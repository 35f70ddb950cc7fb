#include "process/lifecycle.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "heap/backend.h"
#include "heap/patterns.h"
#include "intercept/environment.h"
#include "intercept/rivals.h"
#include "intercept/signals.h"
#include "process/thread.h"
#include "python/python.h"
#include "session/launches.h"
#include "session/report.h"
#include "session/session.h"
#include "stacks/depot.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

struct root root;
extern EXPORT struct root redzone_root __attribute__((alias("root")));
const char *runtime_path;

extern void *__libc_stack_end;
int __cxa_atexit(void (*function)(void *), void *argument, void *module);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

static bool has_started, manages_heap, is_fork_child;
static long own_pid;

bool runtime_owns_process(void)
{
    return os_getpid() == own_pid;
}

void runtime_count_process(int change)
{
    if (manages_heap && runtime_owns_process())
        add_atomically(&session->processes, change);
}

void runtime_adopt_fork_child(void)
{
    own_pid = os_getpid();
    is_fork_child = true;
    runtime_count_process(1);
    threads_after_fork();
    userfault_recover();
}

static void after_fork_in_child(void)
{
    runtime_adopt_fork_child();
    locks_release_all();
}

static void describe_process(void)
{
    struct dl_find_object self;
    _dl_find_object(&root, &self);
    runtime_path = self.dlfo_link_map->l_name;
    root = (struct root){
        .magic = ROOT_MAGIC,
        .span_map = (uintptr_t)span_map,
        .runtime_start = (uintptr_t)self.dlfo_map_start,
        .runtime_end = (uintptr_t)self.dlfo_map_end,
        .arguments = (uintptr_t)((char **)__libc_stack_end + 1),
        .page_bytes = getauxval(AT_PAGESZ),
    };
    own_pid = os_getpid();
}

// libc may not have set `environ` yet.
static char **first_environment(void)
{
    return environ ? environ : (char **)root.arguments + *(long *)__libc_stack_end + 1;
}

DECLARE_REAL(__register_atfork);

bool runtime_start(void)
{
    if (likely(has_started))
        return manages_heap;
    has_started = true;  // there is one thread: creating another comes through here first
    int saved_errno = errno;
    describe_process();
    session_start(first_environment());
    depot_start();
    quarantine_start();
    manages_heap = !rivals_survey();
    if (manages_heap && options.guard != GUARD_NONE)
        backend_choose();
    if (manages_heap)
        signals_start();
    thread_begin(thread_next_number());
    // Registered first, so that it takes the locks after every other handler has run.
    REAL(__register_atfork)(locks_acquire_all, locks_release_all, after_fork_in_child, NULL);
    errno = saved_errno;
    return manages_heap;
}

INTERCEPTOR(int, __register_atfork, void (*prepare)(void), void (*parent)(void),
            void (*child)(void), void *module)
{
    runtime_start();
    return REAL(__register_atfork)(prepare, parent, child, module);
}

// For redzone.h.
INTERCEPTOR(int, redzone_checks_heap, void)
{
    return runtime_start();
}

DECLARE_REAL(_Fork);
INTERCEPTOR(pid_t, _Fork, void)
{
    pid_t pid = REAL(_Fork)();
    if (pid == 0 && has_started)
        runtime_adopt_fork_child();
    return pid;
}

static void at_exit(void *unused)
{
    (void)unused;
    report_flushes_streams = true;
    patterns_check_heap();
    report_finish();
}

// A large program's short-lived children would each spend longer on this than on their work.
static bool is_worth_checking_at_quick_exit(void)
{
    size_t slots = 0;
    FOR_EACH_SPAN (span)
        slots += span->slots_carved;
    return !is_fork_child || slots < 20000;
}

INTERCEPTOR(void, _exit, int status)
{
    if (runtime_owns_process()) {
        if (is_worth_checking_at_quick_exit())
            patterns_check_heap();
        report_finish();
    }
    os_exit(status);
}
INTERCEPTOR_ALIAS(_Exit, _exit);

__attribute__((constructor)) static void on_load(void)
{
    int saved_errno = errno;
    runtime_start();
    manages_heap = manages_heap && rivals_leave_malloc_to_us();
    if (manages_heap)
        rivals_redirect_libc();
    else
        this_thread = NULL;
    runtime_count_process(1);
    launch_arrive(!manages_heap);
    environment_settle();
    if (manages_heap)
        python_start();
    // Before libc registers the loader's clean-up, so it runs after every destructor.
    __cxa_atexit(at_exit, NULL, NULL);
    errno = saved_errno;
}
