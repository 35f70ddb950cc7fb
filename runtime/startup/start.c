// Starts each layer, from the bottom.
#include "checkers/shadow/start.h"
#include "base/hooks.h"
#include "base/process.h"
#include "base/real.h"
#include "base/symbols.h"
#include "checkers/descriptors/table.h"
#include "checkers/inserted/loading.h"
#include "checkers/logs/python_probe.h"
#include "checkers/python/checkpoint.h"
#include "heap/backend.h"
#include "heap/other_allocators.h"
#include "heap/patterns.h"
#include "heap/policy.h"
#include "heap/quarantine.h"
#include "intercept/environment.h"
#include "intercept/exits.h"
#include "intercept/forks.h"
#include "intercept/loads.h"
#include "session/asan_options.h"
#include "session/launches.h"
#include "session/roster.h"
#include "signals/actions.h"

#include <errno.h>
#include <unistd.h>

static bool has_started;

// A module with built-in checks brings the runtime along, but too late to take over the heap.
static void require_place_before_libc(void)
{
    if (symbols_next_definition("gnu_get_libc_version"))
        return;
    session_fail(
        "a library built with `redzone cc` was loaded into a program that is not being checked.\n"
        "hint: start the program with `redzone run -- PROGRAM`, or use `pytest --redzone`");
}

bool runtime_start(void)
{
    if (likely(has_started))
        return process_is_checked;
    has_started = true;  // there is one thread: creating another comes through here first
    int saved_errno = errno;
    process_describe();
    root.span_map = (uintptr_t)span_map;
    require_place_before_libc();
    char **environment = environ ? environ : process_environment_on_stack();  // libc may lag
    bool has_built_in_checks = module_has_built_in_checks(link_map_first());
    if (has_built_in_checks)
        shadow_start();
    asan_read_switches(environment);
    session_start(environment, has_built_in_checks);
    if (!has_built_in_checks && session->built_in_modules[0].hash)  // Its parent may have them.
        os_allow_for_shadow(false);
    bool is_alone = !other_allocator_is_called();
    options.inserts_checks &= is_alone;
    inserted_start();
    patterns_start();
    policy_start(has_built_in_checks);
    python_probe_adjust_options();
    depot_start();
    quarantine_start();
    process_is_checked = is_alone;
    if (process_is_checked && (options.guard != GUARD_NONE || policy_moves_large_blocks))
        backend_choose();
    if (process_is_checked)
        signals_start();
    thread_begin(thread_next_number());
    policy_decide_opening();
    checkpoint_begin_start_up(environment);
    descriptors_adopt_process();
    forks_start();
    errno = saved_errno;
    return process_is_checked;
}

// For redzone.h.
INTERCEPTOR(int, redzone_checks_heap, void)
{
    return runtime_start();
}

__attribute__((constructor)) static void on_load(void)
{
    int saved_errno = errno;
    runtime_start();
    process_is_checked = process_is_checked && malloc_is_ours();
    if (!process_is_checked)
        this_thread = NULL;
    options.inserts_checks &= process_is_checked;
    roster_count_process(1);
    launch_arrive(!process_is_checked);
    environment_settle();
    loads_notice_all();
    if (process_is_checked)
        redirect_libc_allocator();
    exits_start();
    errno = saved_errno;
}
