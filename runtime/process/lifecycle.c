#include "process/lifecycle.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "base/symbols.h"
#include "base/text.h"
#include "descriptors/closes.h"
#include "heap/backend.h"
#include "heap/patterns.h"
#include "heap/policy.h"
#include "inserted/loading.h"
#include "intercept/environment.h"
#include "intercept/rivals.h"
#include "intercept/signals.h"
#include "leaks/check.h"
#include "locks/holders.h"
#include "logs/loads.h"
#include "logs/python_probe.h"
#include "process/endings.h"
#include "process/faults.h"
#include "process/thread.h"
#include "python/checkpoint.h"
#include "session/asan_options.h"
#include "session/launches.h"
#include "session/report.h"
#include "session/roster.h"
#include "session/session.h"
#include "shadow/start.h"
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
void __assert_fail(const char *condition, const char *file, unsigned line, const char *function);
// glibc passes the status too.
int __cxa_atexit(void (*function)(void *, int), void *argument, void *module);
int __cxa_at_quick_exit(void (*function)(void *), void *module);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

static bool has_started, manages_heap, is_fork_child, has_forked;
static long own_pid;

bool runtime_owns_process(void)
{
    return os_getpid() == own_pid;
}

bool runtime_is_fork_child(void)
{
    return is_fork_child;
}

void runtime_count_process(int change)
{
    if (!manages_heap || !runtime_owns_process())
        return;
    add_atomically(&session->processes, change);
    if (change >= 0)
        roster_join();
}

void runtime_adopt_fork_child(void)
{
    own_pid = os_getpid();
    is_fork_child = true;
    has_forked = false;
    report_dying_signal = 0;
    leaks_are_unknowable |= threads_running() > 1;
    runtime_count_process(1);
    threads_after_fork();
    holders_after_fork();
    userfault_recover();
}

// glibc takes this lock after the fork handlers, and its holder may be waiting for a stream whose
// owner is allocating. So it must come before ours, as it does before glibc's allocator's.
void _IO_list_lock(void), _IO_list_unlock(void), _IO_list_resetlock(void);

static void before_fork(void)
{
    has_forked = true;
    _IO_list_lock();
    locks_acquire_all();
    report_prepare_fork();
}

static void after_fork_in_parent(void)
{
    locks_release_all();
    _IO_list_unlock();
}

static void after_fork_in_child(void)
{
    _IO_list_resetlock();
    runtime_adopt_fork_child();
    descriptors_adopt_process();
    locks_release_all();
    loads_notice_all();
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

// A module with built-in checks brings the runtime along, but too late to take over the heap.
static void require_place_before_libc(void)
{
    if (symbols_next_definition("gnu_get_libc_version"))
        return;
    session_fail(
        "a library built with `redzone cc` was loaded into a program that is not being checked.\n"
        "hint: start the program with `redzone run -- PROGRAM`, or use `pytest --redzone`");
}

DECLARE_REAL(__register_atfork);

bool runtime_start(void)
{
    if (likely(has_started))
        return manages_heap;
    has_started = true;  // there is one thread: creating another comes through here first
    int saved_errno = errno;
    describe_process();
    require_place_before_libc();
    bool has_built_in_checks = module_has_built_in_checks(link_map_first());
    if (has_built_in_checks)
        shadow_start();
    asan_read_switches(first_environment());
    session_start(first_environment(), has_built_in_checks);
    bool is_alone = !rivals_survey();
    options.inserts_checks &= is_alone;
    inserted_start();
    patterns_start();
    policy_start(has_built_in_checks);
    checkpoint_begin_start_up(first_environment());
    python_probe_adjust_options();
    depot_start();
    quarantine_start();
    manages_heap = is_alone;
    if (manages_heap && (options.guard != GUARD_NONE || policy_moves_large_blocks))
        backend_choose();
    if (manages_heap)
        signals_start();
    thread_begin(thread_next_number());
    policy_decide_opening();
    descriptors_adopt_process();
    // Registered first, so that it takes the locks after every other handler has run.
    REAL(__register_atfork)(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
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
    has_forked = true;
    pid_t pid = REAL(_Fork)();
    if (pid == 0 && has_started)
        runtime_adopt_fork_child();
    return pid;
}

static void at_exit(void *unused, int status)
{
    (void)unused;
    endings_wait_if_dying();
    endings_report_handled_crash();
    report_flushes_streams = true;
    closes_settle_process();
    descriptors_report_leaks();
    patterns_check_heap("exit");
    leaks_check_at_exit();
    report_finish(status & UINT8_MAX);
}

void runtime_check_before_leaving(const char *call)
{
    endings_wait_if_dying();
    closes_settle_process();
    if (!runtime_owns_process())
        return;
    // A large program's short-lived children would each spend longer on this than on their work.
    // What they still share with their parent is left to the parent.
    if (is_fork_child && !has_forked)
        patterns_check_unshared(call);
    else
        patterns_check_heap(call);
}

static void leave_at_once(const char *call, int status)
{
    if (runtime_owns_process())
        endings_report_handled_crash();
    runtime_check_before_leaving(call);
    if (runtime_owns_process())
        report_finish(status & UINT8_MAX);
}

INTERCEPTOR(void, _exit, int status)
{
    leave_at_once("exit", status);
    os_exit(status);
}
INTERCEPTOR_ALIAS(_Exit, _exit);

// What lies below this frame is exit's own, and may show the stale words of earlier calls.
DECLARE_REAL(exit);
INTERCEPTOR(void, exit, int status)
{
    static THREAD_LOCAL uintptr_t registers[10];  // where the scan finds them
    arch_copy_preserved_registers(registers);
    leaks_live_stack_at_exit = (uintptr_t)__builtin_frame_address(0);
    REAL(exit)(status);
    __builtin_trap();
}

static int quick_status;

static void after_quick_handlers(void *unused)
{
    (void)unused;
    leave_at_once("quick_exit", quick_status);
}

DECLARE_REAL(quick_exit);
INTERCEPTOR(void, quick_exit, int status)
{
    quick_status = status;
    REAL(quick_exit)(status);
}

// The parent leaves from inside libc.
DECLARE_REAL(daemon);
INTERCEPTOR(int, daemon, int keeps_directory, int keeps_streams)
{
    runtime_check_before_leaving("daemon");
    roster_leave();
    long parent = own_pid;
    int result = REAL(daemon)(keeps_directory, keeps_streams);
    if (manages_heap && own_pid == parent)
        roster_join();
    return result;
}

// A program that gives up has often been damaged, or has just handled its own crash.
DECLARE_REAL(abort);
INTERCEPTOR(void, abort, void)
{
    faults_report_handled_crash(__builtin_frame_address(0));
    runtime_check_before_leaving("abort");
    REAL(abort)();
}

DECLARE_REAL(__assert_fail);
INTERCEPTOR(void, __assert_fail, const char *condition, const char *file, unsigned line,
            const char *function)
{
    runtime_check_before_leaving("assert");
    REAL(__assert_fail)(condition, file, line, function);
}

__attribute__((constructor)) static void on_load(void)
{
    int saved_errno = errno;
    runtime_start();
    manages_heap = manages_heap && rivals_leave_malloc_to_us();
    if (!manages_heap)
        this_thread = NULL;
    options.inserts_checks &= manages_heap;
    runtime_count_process(1);
    launch_arrive(!manages_heap);
    environment_settle();
    loads_notice_all();
    if (manages_heap)
        rivals_redirect_libc();
    // Before libc registers the loader's clean-up, so it runs after every destructor.
    __cxa_atexit(at_exit, NULL, NULL);
    __cxa_at_quick_exit(after_quick_handlers, NULL);
    errno = saved_errno;
}
