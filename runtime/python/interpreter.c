#include "python/interpreter.h"

#include "base/symbols.h"
#include "logs/python_probe.h"
#include "python/archive.h"
#include "python/free_lists.h"
#include "python/numpy.h"
#include "python/pools.h"
#include "session/session.h"

struct interpreter python;
static struct symbols exported;

void *python_symbol(const char *name)
{
    // A program that embeds Python may hold the only live copy of a variable.
    struct symbols program = symbols_of(link_map_first());
    void *address = symbols_address(&program, name);
    return address ? address : symbols_address(&exported, name);
}

static void attach(const struct module_record *module)
{
    const unsigned long *version = python_symbol("Py_Version");
    python.record.version = version ? *version : VERSION_BEFORE_OLDEST;
    python.code_type = (uintptr_t)python_symbol("PyCode_Type");
    python.type_type = (uintptr_t)python_symbol("PyType_Type");
    python.thread_state = (uintptr_t(*)(void))python_symbol("PyGILState_GetThisThreadState");
    unsigned index = (python.record.version >> 16) - (3 << 8 | OLDEST_PYTHON);
    python.record.is_readable =
        index <= NEWEST_PYTHON - OLDEST_PYTHON && python_is_usable() && archive_start();
    pools_prepare_bypass();
    if (python.record.is_readable) {
        python.layout_shift = index * LAYOUT_BITS;
        free_lists_bypass();
        python_probe_prepare();
    } else {
        session->unreadable_python = python.record.version;
    }
    root.python = (uintptr_t)&python.record;
    store_release(&python.module, module);
}

void python_notice_module(const struct module_record *module, const Elf64_Phdr *segments,
                          size_t count)
{
    if (python.module && !python.module->unloaded_at) {
        numpy_bypass_cache(module, segments, count);
        return;
    }
    exported = symbols_of((const struct link_map *)module->link_map);
    if (symbols_find(&exported, "PyInterpreterState_Main"))
        attach(module);
}
