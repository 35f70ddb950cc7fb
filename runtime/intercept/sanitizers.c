#include "intercept/sanitizers.h"

#include "base/detours.h"
#include "base/os.h"
#include "base/text.h"
#include "checkers/inserted/loading.h"
#include "checkers/undefined/monitor.h"
#include "reporting/verdict.h"
#include "session/asan_options.h"
#include "session/session.h"
#include "signals/actions.h"
#include "signals/endings.h"
#include "stacks/imports.h"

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
    for (const struct link_map *each = link_map_first(); each && !defaults; each = each->l_next) {
        struct symbols symbols = symbols_of(each);
        defaults = symbols_address(&symbols, "__ubsan_default_options");
    }
    const char *texts[] = {defaults ? defaults() : NULL,
                           environment_value(environ, "UBSAN_OPTIONS")};
    return asan_switch_is_asked_for("abort_on_error=", texts, COUNT_OF(texts));
}

// UBSan would end the process by a system call of its own, or by an abort that is no news.
static void before_ubsan_stops_program(void)
{
    bool aborts = options.aborts_when_stopped || ubsan_aborts();
    endings_check_before_leaving("exit");
    verdict_call_program();
    verdict_give(aborts ? -SIGABRT : UBSANS_STATUS);
    if (aborts)
        os_die_by(SIGABRT);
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
    struct symbols symbols = symbols_of(module);
    const Elf64_Sym *own = symbols_find(&symbols, name);
    if (!own || module->l_prev)
        return redirect(module, name, target);
    return detour_add(symbols.bias + own->st_value, own->st_size, target);
}

static bool is_strong(const struct symbols *symbols, const char *name)
{
    const Elf64_Sym *symbol = symbols_find(symbols, name);
    return symbol && ELF64_ST_BIND(symbol->st_info) != STB_WEAK;
}

static bool adopt_ubsan(const struct link_map *module)
{
    struct symbols symbols = symbols_of(module);
    // With a malloc it is a whole sanitizer, and the process is none of ours.
    if (!symbols_find(&symbols, MONITOR_QUESTION) || symbols_find(&symbols, "__asan_init") ||
        symbols_find(&symbols, "__interceptor_malloc"))
        return false;
    void (*call_when_stopping)(void (*)(void)) =
        symbols_address(&symbols, "__sanitizer_set_death_callback");
    if (call_when_stopping)
        call_when_stopping(before_ubsan_stops_program);
    // The program's own monitor may have a checked copy, which UBSan's code would go straight to.
    if (is_strong(&symbols, "__ubsan_on_report"))
        inserted_give_back((uintptr_t)symbols_address(&symbols, "__ubsan_on_report"), 1);
    if (!take_over(module, "__ubsan_on_report", monitor_hear_report))
        add_atomically(&session->unheard_ubsans, 1);
    return true;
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

// A runtime that is part of it has started already.
static void notice_program(const struct link_map *program)
{
    struct symbols symbols = symbols_of(program);
    if (adopt_ubsan(program))
        signals_take_back_from(program);
    else if (!shared_ubsan)
        return;
    take_over(program, "__sanitizer_set_death_callback", redzone__sanitizer_set_death_callback);
    if (is_strong(&symbols, "__sanitizer_cov_pcs_init"))
        serve_libfuzzer(program);
}

void sanitizers_notice(const struct link_map *module)
{
    static bool has_noticed_program;
    const struct link_map *program = link_map_first();
    if (shared_ubsan)
        signals_take_back_from(shared_ubsan);
    if (module != program && adopt_ubsan(module))
        shared_ubsan = module;
    // A library's constructor may be the first to call the executable's UBSan.
    struct symbols symbols = symbols_of(program);
    if (!has_noticed_program && (module == program || symbols_find(&symbols, MONITOR_QUESTION))) {
        has_noticed_program = true;
        notice_program(program);
    }
}
