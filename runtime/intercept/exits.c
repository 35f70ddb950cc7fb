#include "intercept/exits.h"

#include "base/hooks.h"
#include "base/process.h"
#include "base/real.h"
#include "checkers/leaks/check.h"
#include "reporting/verdict.h"
#include "session/roster.h"
#include "signals/endings.h"
#include "signals/faults.h"

#include <stdlib.h>
#include <unistd.h>

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function);
// glibc passes the status too.
int __cxa_atexit(void (*function)(void *, int), void *argument, void *module);
int __cxa_at_quick_exit(void (*function)(void *), void *module);

static void at_exit(void *unused, int status)
{
    (void)unused;
    endings_wait_if_dying();
    endings_report_handled_crash();
    report_flushes_streams = true;
    CALL_HOOKS(process_exits);
    verdict_give(status & UINT8_MAX);
}

static void leave_at_once(const char *call, int status)
{
    if (process_is_own())
        endings_report_handled_crash();
    endings_check_before_leaving(call);
    if (process_is_own())
        verdict_give(status & UINT8_MAX);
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
    endings_check_before_leaving("daemon");
    roster_leave();
    long parent = process_id;
    int result = REAL(daemon)(keeps_directory, keeps_streams);
    if (process_is_checked && process_id == parent)
        roster_join();
    return result;
}

// A program that gives up has often been damaged, or has just handled its own crash.
DECLARE_REAL(abort);
INTERCEPTOR(void, abort, void)
{
    faults_report_handled_crash(__builtin_frame_address(0));
    endings_check_before_leaving("abort");
    REAL(abort)();
}

DECLARE_REAL(__assert_fail);
INTERCEPTOR(void, __assert_fail, const char *condition, const char *file, unsigned line,
            const char *function)
{
    endings_check_before_leaving("assert");
    REAL(__assert_fail)(condition, file, line, function);
}

void exits_start(void)
{
    __cxa_atexit(at_exit, NULL, NULL);
    __cxa_at_quick_exit(after_quick_handlers, NULL);
}
