#include "checkers/inserted/loading.h"

#include "base/detours.h"
#include "base/digest.h"
#include "base/glibc.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/process.h"
#include "base/symbols.h"
#include "base/text.h"
#include "checkers/inserted/files.h"
#include "checkers/inserted/patching.h"
#include "checkers/inserted/sightings.h"
#include "pausing/world.h"
#include "session/session.h"
#include "stacks/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/auxv.h>

enum { BYTES_PER_INSTRUCTION = 4 };

// It and every module before it have a record, or need none.
static const struct link_map *last_noticed;

static bool is_resuming;  // for a debugger, which holds the other threads

// For a debugger. False while modules are being given their checks, which it must not disturb.
EXPORT bool redzone_has_inserted_checks;

void inserted_start(void)
{
    if (options.inserts_checks && !patching_is_allowed()) {
        options.inserts_checks = false;
        add_atomically(&session->insertion_refusals, 1);
    }
    sightings_start();
}

// The loader has string functions of its own, which read beyond their arguments.
static bool needs_checks(const struct link_map *module, uintptr_t start)
{
    return !in_runtime(start) && start != getauxval(AT_SYSINFO_EHDR) &&
           !module_symbol(module, "_rtld_global") &&
           (options.fill || !module_has_built_in_checks(module)) &&
           !matches_any_glob("libredzone_checks.so", base_name(module->l_name));
}

// Of the code as it is in memory, a debugger's breakpoints included.
static uint64_t key_of(const struct module_record *module, struct segments segments,
                       enum flavour flavour)
{
    uint64_t key = digest(module->build_id, module->build_id_bytes, options.code.recipe + flavour);
    FOR_EACH_SEGMENT (each, segments) {
        bool matters = each->p_flags & PF_X || !module->build_id_bytes;
        if (each->p_type == PT_LOAD && (each->p_flags & (PF_R | PF_W)) == PF_R && matters)
            key = digest((const void *)(module->bias + each->p_vaddr), each->p_filesz, key);
    }
    return key | 1;
}

static size_t code_bytes_in(struct segments segments)
{
    size_t bytes = 0;
    FOR_EACH_SEGMENT (each, segments)
        bytes += each->p_type == PT_LOAD && each->p_flags & PF_X ? each->p_filesz : 0;
    return bytes;
}

// A module with no _init is noticed late, when another thread may be running it.
static bool patch_new_module(struct code *code)
{
    struct world world;
    if (threads_running() <= 1 || module_entry(code->module, DT_INIT) || is_resuming)
        return patching_apply(code);
    if (!world_stop(&world, 0))
        return false;
    bool is_patched = patching_apply(code);
    world_resume(&world);
    return is_patched;
}

static enum fate map_and_patch(struct code *code, const struct module_record *module)
{
    long fd = files_open(code, module);
    if (fd < 0)
        return FATE_NOT_PREPARED;
    bool needs_copy = code->prepared.text.bytes;
    bool is_mapped = needs_copy && patching_map(code, fd, module->bias);
    os(close, fd);
    if (is_mapped)
        patching_set_fill(code);
    if (!needs_copy || (is_mapped && patch_new_module(code)))
        return code->prepared.fate;
    patching_unmap(code);
    return FATE_NOT_MAPPED;
}

// A debugger's breakpoints may have come back to what they once were.
static bool reuse_copy(const struct link_map *module, uint64_t key)
{
    FOR_EACH_CODE(code)
    {
        if (code->module == module && code->key == key && code->area && patching_apply(code)) {
            code->fate = code->prepared.fate;
            return true;
        }
    }
    return false;
}

// False if the loader has not finished with it.
static bool insert_checks(const struct link_map *link_map)
{
    static struct module_record module;
    struct loaded_object found;
    if (!glibc_find_object(safe_load((uintptr_t)&link_map->l_ld), &found) ||
        found.link_map != link_map)
        return false;
    struct segments segments = module_describe(&module, &found);
    size_t code_bytes = code_bytes_in(segments);
    if (!code_bytes || !needs_checks(link_map, module.start))
        return true;
    bool is_wanted = files_are_made_for(&module, code_bytes);
    uint64_t key =
        is_wanted ? key_of(&module, segments, flavour_for(link_map)) : hash_of(module.path);
    struct code *code = reuse_copy(link_map, key) ? NULL : code_new();
    if (!code)
        return true;
    code->start = module.start;
    code->end = module.end;
    code->key = key;
    code->module = link_map;
    code->fate = is_wanted ? map_and_patch(code, &module) : FATE_TOO_LARGE;
    if (code->fate != code->prepared.fate)
        code->prepared = (struct prepared_code){.instructions = code_bytes / BYTES_PER_INSTRUCTION};
    files_tally(code, module.path);
    return true;
}

static bool has_record(const struct link_map *module)
{
    FOR_EACH_CODE(code)
    {
        if (code->module == module)
            return true;
    }
    return false;
}

// Another thread may be unloading a module, whose link map then holds anything.
static const struct link_map *next_to_notice(void)
{
    const struct link_map *last = load_acquire(&last_noticed);
    return last ? (const void *)safe_load((uintptr_t)&last->l_next) : link_map_first();
}

void inserted_notice_modules(void)
{
    if (!options.inserts_checks || !next_to_notice() || !process_is_own())
        return;
    int saved_errno = errno;
    // Preparing can take seconds, in which Ctrl-C must still end the program.
    uint64_t mask = 0;
    os(rt_sigprocmask, SIG_BLOCK, &os_handled_signals, &mask, KERNEL_SIGSET_BYTES);
    lock_acquire(LOCK_GRAPHS);  // Stopping the threads takes every lock, and this one is first.
    lock_acquire(LOCK_REPORT);
    redzone_has_inserted_checks = false;
    for (const struct link_map *module;
         (module = next_to_notice()) && (has_record(module) || insert_checks(module));)
        store_release(&last_noticed, module);
    redzone_has_inserted_checks = true;
    lock_release(LOCK_REPORT);
    lock_release(LOCK_GRAPHS);
    os_restore_signals(mask);
    errno = saved_errno;
}

void inserted_forget_if_link_map(const char *call, uintptr_t link_map, size_t bytes)
{
    (void)call, (void)bytes;
    if ((uintptr_t)last_noticed != link_map && !has_record((const void *)link_map))
        return;
    lock_acquire(LOCK_REPORT);
    store_release(&last_noticed, NULL);
    FOR_EACH_CODE(code)
    {
        if ((uintptr_t)code->module == link_map) {
            patching_unmap(code);
            store_release(&code->module, NULL);
        }
    }
    lock_release(LOCK_REPORT);
}

static void give_back(struct code *code)
{
    // A thread that is on an island is moved off it as it stops.
    struct world world;
    uint64_t mask = os_block_signals();
    bool is_stopped = threads_running() > 1 && world_stop(&world, 0);
    locks_acquire_all();
    patching_undo(code);
    detours_renew();
    code->fate = FATE_GIVEN_BACK;
    files_tally(code, code->tally ? code->tally->path : module_path(code->module));
    depot_forget(FIRST_STACK, code->start, code->end);  // so that its blocks get guard pages
    locks_release_all();
    if (is_stopped)
        world_resume(&world);
    os_restore_signals(mask);
}

void inserted_give_back(uintptr_t start, size_t bytes)
{
    FOR_EACH_CODE(code)
    {
        struct text_range pages = code_pages(code);
        if (code->area && code->is_patched && start < pages.start + pages.bytes &&
            pages.start < start + bytes)
            give_back(code);
    }
}

void inserted_leave_pages(uintptr_t start, size_t bytes)
{
    inserted_give_back(start, bytes);
    struct code *code = code_with_page_at(start);
    if (code)
        code->is_sealed = false;
}

void inserted_suspend(void)
{
    FOR_EACH_CODE(code)
    {
        if (code->area && code->is_patched) {
            patching_undo(code);
            code->fate = FATE_SUSPENDED;
        }
    }
}

static bool is_suspended(const struct link_map *module)
{
    FOR_EACH_CODE(code)
    {
        if (code->module == module && code->fate != FATE_SUSPENDED)
            return false;
    }
    return has_record(module);
}

void inserted_resume(void)
{
    // A thread that the debugger has stopped may be in the middle of a report.
    if (!lock_try(LOCK_REPORT))
        return;
    int saved_errno = errno;
    is_resuming = true;
    for (const struct link_map *module = link_map_first(); module; module = module->l_next) {
        if (is_suspended(module))
            insert_checks(module);
    }
    is_resuming = false;
    lock_release(LOCK_REPORT);
    errno = saved_errno;
}
