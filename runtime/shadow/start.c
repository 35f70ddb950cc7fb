#include "shadow/start.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/symbols.h"
#include "process/lifecycle.h"
#include "session/asan_options.h"
#include "session/session.h"
#include "shadow/entry.h"
#include "shadow/mirror.h"
#include "stacks/modules.h"

#include <sys/auxv.h>
#include <sys/mman.h>

bool module_has_built_in_checks(const struct link_map *module)
{
    struct symbols symbols = symbols_of(module);
    return symbols_import(&symbols, "__asan_init");
}

const char *module_path(const struct link_map *module)
{
    return *module->l_name ? module->l_name : (const char *)getauxval(AT_EXECFN);
}

void shadow_start(void)
{
    if (root.shadow_offset)
        return;
    // The stack is at the top of the address space, whatever its size on this kernel.
    root.shadowed_end = (uintptr_t)2 << (63 - __builtin_clzl(root.arguments));
    size_t bytes = root.shadowed_end / SHADOW_GRANULE + root.page_bytes;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (os(mmap, ARCH_SHADOW_OFFSET, bytes, PROT_READ | PROT_WRITE, flags, -1) !=
        ARCH_SHADOW_OFFSET)
        session_fail("built-in checks cannot reserve their shadow memory.\n"
                     "hint: they need `ulimit -v unlimited` and vm.overcommit_memory below 2");
    os(madvise, ARCH_SHADOW_OFFSET, bytes, MADV_DONTDUMP);
    os(madvise, ARCH_SHADOW_OFFSET, bytes, MADV_NOHUGEPAGE);
    root.shadow_offset = ARCH_SHADOW_OFFSET;
    mirror_existing_heap();
    shadow_is_read = true;
}

// Each object file's constructor calls this. Returns whether it should use fake stacks.
ENTRY(int, _start_checks, uintptr_t caller)
{
    static uintptr_t last_module;
    if (!runtime_start())
        session_fail("built-in checks cannot work with the program's own allocator.\n"
                     "hint: build it with the system's malloc");
    shadow_start();
    lock_acquire(LOCK_STACKS);
    const struct module_record *module = module_at(caller);
    lock_release(LOCK_STACKS);
    if (module && (uintptr_t)module != last_module)
        session_note_module(session->built_in_modules, COUNT_OF(session->built_in_modules),
                            module->path);
    last_module = (uintptr_t)module;
    return asan_detects.use_after_return;
}
