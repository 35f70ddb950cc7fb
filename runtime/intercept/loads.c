#include "intercept/loads.h"

#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "base/symbols.h"
#include "checkers/inserted/loading.h"
#include "checkers/logs/exceptions.h"
#include "checkers/logs/send.h"
#include "checkers/unmapped/callbacks.h"
#include "heap/other_allocators.h"
#include "intercept/sanitizers.h"
#include "session/session.h"
#include "stacks/callers.h"
#include "stacks/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

// A tracer must set its breakpoints before checks are inserted, which then leave them in place.
static bool has_noticed_all;

// The reporter attaches gdb if the module has a log point's source file.
static void offer_to_tracer(const struct link_map *module)
{
    static int permitting_pid;
    if (permitting_pid != os_getpid())
        os(prctl, PR_SET_PTRACER, options.logs.tracer);  // needed where Yama restricts ptrace
    permitting_pid = os_getpid();
    struct stat namespace = {0};
    os(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &namespace);
    log_send((uintptr_t)module->l_name, 0,
             (struct log_facts){.pid_namespace = namespace.st_ino, .subject = LOG_SUBJECT_MODULE});
}

static void notice(const struct link_map *module)
{
    if (options.logs.logs_exceptions)
        exceptions_watch_module(module);
    if (options.logs.tracer)
        offer_to_tracer(module);
}

void loads_notice_all(void)
{
    if (options.logs.logs_exceptions || options.logs.tracer) {
        for (const struct link_map *module = link_map_first(); module; module = module->l_next)
            notice(module);
    }
    has_noticed_all = true;
    inserted_notice_modules();
}

void loads_notice_new(void)
{
    if (has_noticed_all)
        inserted_notice_modules();
    else
        loads_notice_all();
}

static void notice_if_opened(const struct link_map *module)
{
    if (!span_at((uintptr_t)module))
        return;
    int saved_errno = errno;
    restore_replaced_operators(module);
    // Once it has been unloaded, it is too late to learn what it was.
    lock_acquire(LOCK_STACKS);
    module_at((uintptr_t)module->l_ld);
    lock_release(LOCK_STACKS);
    errno = saved_errno;
}

// gprof's hook, which a module's _init calls ahead of its constructors if anybody defines it.
// Intercepting dlopen instead would come too late for those, and would lose the caller's RUNPATH.
INTERCEPTOR(void, __gmon_start__, void)
{
    runtime_start();
    const struct link_map *module = link_map_holding((void *)RETURN_ADDRESS);
    if (module) {
        notice(module);
        notice_if_opened(module);
        callbacks_watch_module(module);
    }
    loads_notice_new();
    if (module)
        sanitizers_notice(module);
}

// A module with no _init is reached through this. It must end in a jump: libc looks at its caller.
DECLARE_REAL(dlsym);
INTERCEPTOR(void *, dlsym, void *handle, const char *name)
{
    if (has_noticed_all)
        inserted_notice_modules();
    return REAL(dlsym)(handle, name);
}
