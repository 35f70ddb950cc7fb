#include "stacks/python/extensions.h"

#include "base/text.h"
#include "stacks/modules.h"
#include "stacks/owners.h"
#include "stacks/python/interpreter.h"
#include "stacks/python/mixed_stacks.h"

// These run in any test, and are trusted like the interpreter itself.
static const char INTERPRETERS_OWN[] = "*/lib-dynload/*\n*/coverage/tracer.*\n*/hypothesis/*";

struct extensions extensions;

static bool uses_interpreter(const struct module_record *module)
{
    static const char *const TELLING[] = {"PyModuleDef_Init", "PyModule_Create2", "_Py_Dealloc",
                                          "_Py_DecRefShared", "Py_DecRef",        "_Py_DecRef"};
    for (size_t i = 0; i < COUNT_OF(TELLING); i++) {
        if (module_imports((const struct link_map *)module->link_map, TELLING[i]))
            return true;
    }
    return false;
}

bool extensions_note(const struct module_record *module)
{
    if (matches_any_glob(INTERPRETERS_OWN, module->path) || !uses_interpreter(module))
        return false;
    bool may_be_mine = path_may_be_mine(module->path);
    extensions.has_mine |= may_be_mine;
    extensions.has_others |= !may_be_mine || extensions.count == MOST_EXTENSIONS;
    if (extensions.count < MOST_EXTENSIONS)
        extensions.addresses[extensions.count++] = module->start;
    return may_be_mine;
}

bool stack_allocates_object(stack_id stack)
{
    return stack &&
           matches_any_glob("PyObject_*", (char *)&root + (stack_record(stack)->entry >> 2));
}

static bool is_extension(const struct module_record *module)
{
    size_t i = 0;
    while (i < extensions.count && extensions.addresses[i] != module->start)
        i++;
    return i < extensions.count;
}

// The interpreter acts for its caller. So does a package whose C interface is called directly, as
// numpy's is.
uintptr_t stack_maker(stack_id stack)
{
    const struct mixed_stack *mixed = mixed_stack_in(stack);
    uintptr_t maker = 0;
    bool is_after_extension = false;
    for (unsigned depth = 0; mixed && depth < STACK_DEPTH && !(mixed->evaluators >> depth & 1);
         depth++) {
        uintptr_t pc = stack_frame(mixed->native_stack, depth);
        if (!pc)
            break;
        struct module_record *module = in_python(pc) ? NULL : module_when(pc - 1, stack);
        bool is_in_extension = module && is_extension(module);
        if (is_in_extension && module_may_be_mine(module))
            return !maker || is_after_extension ? pc : maker;
        if (is_in_extension && !maker)
            maker = pc;
        is_after_extension = is_in_extension;
    }
    return maker;
}
