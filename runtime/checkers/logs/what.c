#include "checkers/logs/what.h"

#include "base/arch.h"

#include <string.h>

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

const char *what_of(uintptr_t object, uintptr_t type)
{
    uintptr_t base = standard_base(object, type);
    uintptr_t what = base ? word(word(base, 0), WHAT_METHOD) : 0;
    return what ? ((const char *(*)(uintptr_t))what)(base) : NULL;
}

// gdb calls this where an exception is thrown.
EXPORT const char *redzone_what_of(uintptr_t object, uintptr_t type)
{
    return what_of(object, type);
}
