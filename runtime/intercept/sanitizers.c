#include "intercept/sanitizers.h"

#include "base/detours.h"
#include "base/os.h"
#include "base/text.h"
#include "checkers/inserted/loading.h"
#include "checkers/undefined/minimal.h"
#include "checkers/undefined/monitor.h"
#include "checkers/undefined/names.h"
#include "reporting/verdict.h"
#include "session/asan_options.h"
#include "session/session.h"
#include "signals/actions.h"
#include "signals/endings.h"
#include "stacks/imports.h"

#include <stdlib.h>
#include <unistd.h>

enum { UBSANS_STATUS = 1 };

// See base/entry.h.
EXPORT void redzone__lsan_disable(void), redzone__lsan_enable(void);
EXPORT int redzone__lsan_do_recoverable_leak_check(void);
EXPORT void redzone__sanitizer_set_death_callback(void (*callback)(void));
EXPORT int redzone__sanitizer_install_malloc_and_free_hooks(void (*allocated)(uintptr_t, size_t),
                                                            void (*released)(uintptr_t));

// A library that installs its signal handlers in a constructor, and so after it has been noticed.
static const struct link_map *shared_ubsan;

static bool ubsan_aborts(void)
{
    const char *(*defaults)(void) = NULL;
    for (const struct link_map *each = link_map_first(); each && !defaults; each = each->l_next)
        defaults = ubsan_function(each, "__ubsan_default_options");
    const char *texts[] = {defaults ? defaults() : NULL,
                           environment_value(environ, "UBSAN_OPTIONS")};
    return asan_switch_in(texts, COUNT_OF(texts), "abort_on_error", false);
}

// UBSan would end the process by a system call of its own, or by an abort that is no news.
static void end_for_ubsan(bool aborts)
{
    endings_check_before_leaving("exit");
    verdict_call_program();
    verdict_give(aborts ? -SIGABRT : UBSANS_STATUS);
    if (aborts)
        os_die_by(SIGABRT);
}

static void before_ubsan_stops_program(void)
{
    end_for_ubsan(options.aborts_when_stopped || ubsan_aborts());
}

static void abort_beside_minimal_ubsan(void)
{
    if (minimal_ubsan_returns_to(__builtin_return_address(0)))
        end_for_ubsan(true);
    // Through a pointer it is a jump, which leaves no frame of ours in the program's own abort.
    void (*volatile jump)(void) = abort;
    jump();
}

static bool redirect(const struct link_map *module, const char *name, void *target)
{
    size_t count = 0;
    for (void **slot; (slot = imports_find(module, name, count).slot); count++)
        imports_redirect(slot, target);
    return count;
}

// An executable calls its own functions directly.
static bool take_over(const struct link_map *module, const char *name, void *target)
{
    const Elf64_Sym *own = ubsan_symbol(module, name);
    if (!own || module->l_prev)
        return redirect(module, name, target);
    return detour_add(module->l_addr + own->st_value, own->st_size, target);
}

// One that replaces malloc has UBSan in it too, but its process is none of ours.
static bool is_whole_sanitizer(const struct link_map *module)
{
    return ubsan_symbol(module, "__interceptor_malloc");
}

static void adopt_ubsan(const struct link_map *module)
{
    void (*call_when_stopping)(void (*)(void)) =
        ubsan_function(module, "__sanitizer_set_death_callback");
    if (call_when_stopping)
        call_when_stopping(before_ubsan_stops_program);
    // The program's own monitor may have a checked copy, which UBSan's code would go straight to.
    if (!module->l_prev && ubsan_is_overridden(module, "__ubsan_on_report"))
        inserted_give_back((uintptr_t)ubsan_function(module, "__ubsan_on_report"), 1);
    if (!take_over(module, "__ubsan_on_report", monitor_hear_report))
        add_atomically(&session->unheard_ubsans, 1);
}

static void adopt_minimal_ubsan(const struct link_map *module)
{
    if (minimal_ubsan_is_in(module)) {
        redirect(module, "write", minimal_ubsan_hear_write);
        redirect(module, "abort", abort_beside_minimal_ubsan);
    }
}

static bool has_ubsan(const struct link_map *module)
{
    return ubsan_symbol(module, MONITOR_QUESTION) && !is_whole_sanitizer(module);
}

// libFuzzer calls these through pointers, if it finds them.
static void serve_libfuzzer(const struct link_map *program)
{
    take_over(program, "__sanitizer_install_malloc_and_free_hooks",
              redzone__sanitizer_install_malloc_and_free_hooks);
    redirect(program, "__lsan_disable", redzone__lsan_disable);
    redirect(program, "__lsan_enable", redzone__lsan_enable);
    redirect(program, "__lsan_do_recoverable_leak_check", redzone__lsan_do_recoverable_leak_check);
}

static void serve_program(const struct link_map *program)
{
    take_over(program, "__sanitizer_set_death_callback", redzone__sanitizer_set_death_callback);
    if (ubsan_is_overridden(program, "__sanitizer_cov_pcs_init"))
        serve_libfuzzer(program);
}

// A runtime that is part of it has started already, and a library's constructor may call it.
static void notice_program(const struct link_map *program)
{
    if (!ubsan_look_into_program())
        add_atomically(&session->unheard_ubsans, 1);
    adopt_minimal_ubsan(program);
    if (has_ubsan(program)) {
        adopt_ubsan(program);
        signals_take_back_from(program);
        serve_program(program);
    }
}

void sanitizers_notice(const struct link_map *module)
{
    static bool has_noticed_program;
    if (!has_noticed_program) {
        has_noticed_program = true;
        notice_program(link_map_first());
    }
    if (shared_ubsan)
        signals_take_back_from(shared_ubsan);
    if (module->l_prev)
        adopt_minimal_ubsan(module);
    if (module->l_prev && has_ubsan(module)) {
        adopt_ubsan(module);
        shared_ubsan = module;
    } else if (!module->l_prev && shared_ubsan && !has_ubsan(module)) {
        serve_program(module);
    }
}
