#include "checkers/logs/exceptions.h"

#include "base/arch.h"
#include "base/symbols.h"
#include "checkers/logs/send.h"
#include "stacks/callers.h"
#include "stacks/imports.h"

#include <errno.h>
#include <string.h>
#include <unwind.h>

// The vendor and language. A last byte of 1 marks a stand-in, made by std::rethrow_exception.
#define GNU_CLASS 0x474e5543432b2b00
#define LLVM_CLASS 0x434c4e47432b2b00

// How far before an exception's unwind header these lie.
enum {
    HANDLER_COUNT = 40,
    TYPE = 80,
    GNU_ORIGINAL = 80,
    LLVM_ORIGINAL = 88,
    GNU_START = 80,
    LLVM_START = 96,
};

typedef _Unwind_Reason_Code raise_function(struct _Unwind_Exception *);

static const char RAISE[] = "_Unwind_RaiseException";

// In words. A type_info is a vtable, a name, then one base or else a count and pairs for each.
enum { TYPE_OF_VTABLE = -1, NAME = 1, ONLY_BASE = 2, BASE_COUNT = 2, BASES = 3, WHAT_METHOD = 2 };
enum { BASE_IS_VIRTUAL = 1, BASE_OFFSET_SHIFT = 8 };

static uintptr_t word(uintptr_t address, intptr_t index)
{
    return safe_load(address + index * sizeof(uintptr_t));
}

static bool is_named(uintptr_t type, const char *name)
{
    uintptr_t own = word(type, NAME);
    return own && strcmp((const char *)own, name) == 0;
}

// 0 if there is none.
// NOLINTNEXTLINE(misc-no-recursion): only as deep as the class hierarchy
static uintptr_t standard_base(uintptr_t object, uintptr_t type)
{
    if (is_named(type, "St9exception"))
        return object;
    uintptr_t form = word(word(type, 0), TYPE_OF_VTABLE), found = 0;
    if (is_named(form, "N10__cxxabiv120__si_class_type_infoE"))
        return standard_base(object, word(type, ONLY_BASE));
    if (!is_named(form, "N10__cxxabiv121__vmi_class_type_infoE"))
        return 0;
    for (intptr_t i = 0; !found && i < (intptr_t)(word(type, BASE_COUNT) >> 32); i++) {
        intptr_t flags = (intptr_t)word(type, BASES + 2 * i + 1);
        intptr_t offset = flags >> BASE_OFFSET_SHIFT;
        if (flags & BASE_IS_VIRTUAL)
            offset = (intptr_t)safe_load(word(object, 0) + offset);
        found = standard_base(object + offset, word(type, BASES + 2 * i));
    }
    return found;
}

// Calls what() if `type`, a type_info, derives from std::exception, and needs no C++ library for
// that: the program may have either, or none. gdb calls this too, where an exception is thrown.
EXPORT const char *redzone_what_of(uintptr_t object, uintptr_t type)
{
    uintptr_t base = standard_base(object, type);
    uintptr_t what = base ? word(word(base, 0), WHAT_METHOD) : 0;
    return what ? ((const char *(*)(uintptr_t))what)(base) : NULL;
}

static bool has_class(uintptr_t header, uint64_t class)
{
    return safe_load(header) >> 1 == class >> 1;
}

static struct thrown describe(uintptr_t header)
{
    static THREAD_LOCAL bool is_describing;  // what() may itself throw and catch
    bool is_gnu = has_class(header, GNU_CLASS);
    if (is_describing || !(is_gnu || has_class(header, LLVM_CLASS)))
        return (struct thrown){0};
    is_describing = true;
    int saved_errno = errno;
    uintptr_t object = header + sizeof(struct _Unwind_Exception);
    if (safe_load(header) & 1)
        object = safe_load(header - (is_gnu ? GNU_ORIGINAL : LLVM_ORIGINAL));
    uintptr_t type = safe_load(object - sizeof(struct _Unwind_Exception) - TYPE);
    struct thrown thrown = {object, type, (uintptr_t)redzone_what_of(object, type)};
    errno = saved_errno;
    is_describing = false;
    return thrown;
}

struct thrown exceptions_current(void)
{
    for (const struct link_map *module = link_map_first(); module; module = module->l_next) {
        uintptr_t *(*globals)(void) = module_address(module, "__cxa_get_globals");
        uintptr_t caught = globals ? *globals() : 0;
        if (!caught)
            continue;
        bool is_gnu = has_class(caught + GNU_START, GNU_CLASS);
        return describe(caught + (is_gnu ? GNU_START : LLVM_START));
    }
    return (struct thrown){0};
}

// Modules may use different unwinders. The loader adds to this, one thread at a time.
static struct watched_module {
    const struct link_map *module;
    raise_function *raise;
} watched[256];

static struct watched_module *entry_for(const struct link_map *module)
{
    struct watched_module *entry = watched;
    while (entry < watched + COUNT_OF(watched) - 1 && entry->module && entry->module != module)
        entry++;
    return entry;
}

static _Unwind_Reason_Code log_and_raise(struct _Unwind_Exception *exception)
{
    const struct watched_module *caller = entry_for(link_map_holding((void *)RETURN_ADDRESS));
    bool is_new = !(uint32_t)safe_load((uintptr_t)exception - HANDLER_COUNT);  // else `throw;`
    struct thrown thrown = is_new ? describe((uintptr_t)exception) : (struct thrown){0};
    if (thrown.object)
        log_send(thrown.object, 0,
                 (struct log_facts){{thrown.type, thrown.what}, .subject = LOG_SUBJECT_THROWN});
    return (caller->raise ? caller : watched)->raise(exception);
}

static void redirect(const struct link_map *module, void **slot)
{
    raise_function *raise = *slot;
    if (raise == log_and_raise)
        return;
    if (link_map_holding(raise) == module) {  // it would be bound on first use
        raise = NULL;
        for (const struct link_map *each = link_map_first(); each && !raise; each = each->l_next)
            raise = module_address(each, RAISE);
    }
    if (raise) {
        *entry_for(module) = (struct watched_module){module, raise};
        imports_redirect(slot, log_and_raise);
    }
}

// The module's own table is changed, so that a run without --log-exceptions pays and risks nothing.
void exceptions_watch_module(const struct link_map *module)
{
    if (!module_imports(module, RAISE))
        return;
    void **slot;
    for (size_t i = 0; (slot = imports_find(module, RAISE, i).slot); i++)
        redirect(module, slot);
}
