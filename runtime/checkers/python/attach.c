#include "checkers/python/attach.h"

#include "base/symbols.h"
#include "checkers/leaks/check.h"
#include "checkers/leaks/references.h"
#include "checkers/logs/python_probe.h"
#include "checkers/python/free_lists.h"
#include "checkers/python/new_references.h"
#include "checkers/python/numpy.h"
#include "checkers/python/pools.h"
#include "checkers/python/static_objects.h"
#include "session/session.h"
#include "stacks/python/mixed_stacks.h"

static bool find_build(void)
{
    unsigned minor = (python.record.version >> 16) - (3 << 8);
    bool is_free_threaded = python.record.is_free_threaded;
    unsigned oldest = is_free_threaded ? OLDEST_FREE_THREADED : OLDEST_PYTHON;
    if (minor < oldest || minor > (is_free_threaded ? NEWEST_FREE_THREADED : NEWEST_PYTHON))
        return false;
    python.build = minor - oldest + (is_free_threaded ? FIRST_FREE_THREADED_BUILD : 0);
    python.extra_bytes = is_free_threaded ? FREE_THREADED_EXTRA_BYTES : 0;
    return true;
}

static void notice_extension(const struct module_record *module)
{
    if (!python.record.is_readable || options.leaks == LEAKS_OFF)
        return;
    if (extensions_note(module))
        new_references_watch((const struct link_map *)module->link_map);
    leaks_await_finalization = references_are_checked() && !extensions.are_finalized;
}

static void attach(const struct module_record *module)
{
    const unsigned long *version = python_symbol("Py_Version");
    python.record.version = version ? *version : VERSION_BEFORE_OLDEST;
    python.code_type = (uintptr_t)python_symbol("PyCode_Type");
    python.type_type = (uintptr_t)python_symbol("PyType_Type");
    python.module_type = (uintptr_t)python_symbol("PyModule_Type");
    python.weak_types[0] = (uintptr_t)python_symbol("_PyWeakref_RefType");
    python.weak_types[1] = (uintptr_t)python_symbol("_PyWeakref_ProxyType");
    python.weak_types[2] = (uintptr_t)python_symbol("_PyWeakref_CallableProxyType");
    python.is_finalizing =
        (int (*)(void))(python_symbol("Py_IsFinalizing") ?: python_symbol("_Py_IsFinalizing"));
    python.thread_state = (uintptr_t(*)(void))python_symbol("PyGILState_GetThisThreadState");
    python.record.is_free_threaded = python_symbol("_Py_MergeZeroLocalRefcount") != NULL;
    python.record.is_readable = find_build() && python_is_usable() && mixed_stacks_start();
    pools_prepare_bypass();
    if (python.record.is_readable) {
        free_lists_bypass();
        static_objects_watch();
        python_probe_prepare();
    } else {
        session->unreadable_python = python.record.version;
    }
    root.python = (uintptr_t)&python.record;
    store_release(&python.module, module);
    // A program that embeds it may have been met already.
    for (uintptr_t each = root.modules; each; each = module->next) {
        module = (const struct module_record *)each;
        if (!module->unloaded_at)
            notice_extension(module);
    }
}

void python_notice_module(const struct module_record *module, const struct segments *segments)
{
    if (python.module && !python.module->unloaded_at) {
        numpy_bypass_cache(module, segments);
        notice_extension(module);
        return;
    }
    python.exported = symbols_of((const struct link_map *)module->link_map);
    if (symbols_find(&python.exported, "PyInterpreterState_Main"))
        attach(module);
}
