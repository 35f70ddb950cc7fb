// UBSan holds a lock of its own while it reports, which covers everything here.
#include "checkers/undefined/monitor.h"

#include "base/detours.h"
#include "base/text.h"
#include "checkers/undefined/names.h"
#include "lookup/shadow.h"
#include "reporting/report.h"

#include <limits.h>

typedef void question(const char **check, const char **message, const char **file, unsigned *line,
                      unsigned *column, char **address);

static void (*set_ubsans_descriptor)(uintptr_t);

static void keep_ubsan_quiet(void)
{
    if (set_ubsans_descriptor)
        set_ubsans_descriptor(INT_MAX);
}

// It would open a file of its own in place of a descriptor that another process gave it.
void monitor_after_fork(void)
{
    keep_ubsan_quiet();
}

// A program that was built for redzone has its findings told once. Any other prints as it does.
static void settle_ubsans_output(const struct link_map *ubsan)
{
    static bool is_settled;
    const char *(*log_path)(void) = ubsan_function(ubsan, "__sanitizer_get_report_path");
    if (!is_settled && shadow_is_read && !(log_path && *log_path()))
        set_ubsans_descriptor = ubsan_function(ubsan, "__sanitizer_set_report_fd");
    is_settled = true;
    keep_ubsan_quiet();
}

static void call_programs_monitor(void)
{
    for (const struct link_map *module = link_map_first(); module; module = module->l_next) {
        if (ubsan_is_overridden(module, "__ubsan_on_report")) {
            detour_call_original((uintptr_t)ubsan_function(module, "__ubsan_on_report"));
            return;
        }
    }
}

void monitor_hear_report(void)
{
    const struct link_map *ubsan = link_map_holding(__builtin_return_address(0));
    const char *check, *message, *file;
    unsigned line, column;
    char *address;
    ((question *)ubsan_function(ubsan, MONITOR_QUESTION))(&check, &message, &file, &line, &column,
                                                          &address);
    settle_ubsans_output(ubsan);
    report_begin(TRIGGER_UNDEFINED, NULL, (uintptr_t)address)->facts.undefined =
        (struct undefined_facts){(uintptr_t)check, (uintptr_t)message, (uintptr_t)file, line};
    report_send(NULL, hash_of(check));
    call_programs_monitor();
}
