#include "checkers/shadow/start.h"

#include "base/entry.h"
#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/process.h"
#include "base/text.h"
#include "heap/mirror.h"
#include "heap/observers.h"
#include "session/asan_options.h"
#include "session/session.h"
#include "stacks/modules.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define STACK_LIMIT_VARIABLE "REDZONE_STACK_LIMIT"

// Under a huge stack limit the kernel loads libraries low, and with much randomisation as low as
// the shadow. The layout is fixed at exec, so the limit need only be smaller for that moment.
static void start_again_with_smaller_stack(void)
{
    size_t limit = os_limit(RLIMIT_STACK);
    if (limit <= 64 * GB || session)  // With a session, the program has begun.
        return;
    char **environment = process_environment_on_stack();
    size_t count = environment_count(environment);
    char entry[64], *entries[count + 2];
    text_format(&TEXT_IN(entry), STACK_LIMIT_VARIABLE "=%lu", limit);
    for (size_t i = 0; i < count + 2; i++)
        entries[i] = i < count ? environment[i] : i == count ? entry : NULL;
    os_set_limit(RLIMIT_STACK, 64 * GB);
    os(execve, getauxval(AT_EXECFN), root.arguments, entries);
}

static void restore_stack_limit(void)
{
    char **environment = process_environment_on_stack();
    const char *saved = environment_value(environment, STACK_LIMIT_VARIABLE);
    if (!saved || getauxval(AT_SECURE))
        return;
    os_set_limit(RLIMIT_STACK, text_take_number(&saved, 10));
    *environment_entry(environment, STACK_LIMIT_VARIABLE) = NULL;  // It is the last.
}

// A program that defines these gets them exported, because this library mentions them.
extern EXPORT void __sanitizer_malloc_hook(uintptr_t start, size_t size) __attribute__((weak));
extern EXPORT void __sanitizer_free_hook(uintptr_t start) __attribute__((weak));

void shadow_start(void)
{
    if (root.shadow_offset)
        return;
    restore_stack_limit();
    os_allow_for_shadow(true);
    root.shadowed_end = os_end_of_addresses();
    size_t bytes = root.shadowed_end / SHADOW_GRANULE + root.page_bytes;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    // As a stack it does not count against the limit on data. The page below keeps it from growing.
    long address =
        os(mmap, ARCH_SHADOW_OFFSET, bytes, PROT_READ | PROT_WRITE, flags | MAP_GROWSDOWN, -1);
    if (address == -EEXIST)
        start_again_with_smaller_stack();
    if (address != ARCH_SHADOW_OFFSET)
        session_fail("built-in checks cannot reserve their shadow memory.\n"
                     "hint: they need no hard `ulimit -v`, and vm.overcommit_memory below 2");
    os(mmap, ARCH_SHADOW_OFFSET - root.page_bytes, root.page_bytes, PROT_NONE, flags, -1);
    os(madvise, ARCH_SHADOW_OFFSET, bytes, MADV_DONTDUMP);
    os(madvise, ARCH_SHADOW_OFFSET, bytes, MADV_NOHUGEPAGE);
    root.shadow_offset = ARCH_SHADOW_OFFSET;
    mirror_existing_heap();
    shadow_is_read = true;
    if (__sanitizer_malloc_hook || __sanitizer_free_hook)
        observers_add(__sanitizer_malloc_hook, __sanitizer_free_hook);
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
    return asan_switches.detect_stack_use_after_return;
}
