#include "stacks/modules.h"

#include "base/glibc.h"
#include "base/hooks.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "lookup/slots.h"
#include "session/session.h"
#include "stacks/callers.h"
#include "stacks/depot.h"
#include "stacks/unwind.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

// Libraries whose allocations are made on behalf of whoever called them.
static const char CALLERS_AGENTS[] =
    GLIBC_LIBRARIES "\nld-linux*\nlibstdc++.so*\nlibc++.so*\nlibc++abi.so*";

// The root lists every module that there has been. These links leave out the unloaded ones.
struct loaded_module {
    struct module_record record;
    struct loaded_module *next;
    stack_id first_stack;  // no older one passes through it
};

static struct loaded_module *loaded;

static void copy_build_id(struct module_record *module, const Elf64_Phdr *notes)
{
    uintptr_t at = module->bias + notes->p_vaddr, end = at + notes->p_memsz;
    size_t alignment = larger(notes->p_align, 4);
    while (at + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *note = (const void *)at;
        uintptr_t content = round_up(at + sizeof *note + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            note->n_descsz <= sizeof module->build_id) {
            module->build_id_bytes = (uint8_t)note->n_descsz;
            memcpy(module->build_id, (const void *)content, note->n_descsz);
        }
        at = round_up(content + note->n_descsz, alignment);
    }
}

// The program's own name is empty, and a relative one depends on a directory that may have changed.
static void find_path(struct module_record *module, const char *name, const Elf64_Phdr *first)
{
    if (*name != '/' && first) {
        char link[64];
        uintptr_t start = module->bias + first->p_vaddr;
        text_format(&TEXT_IN(link), "/proc/self/map_files/%lx-%lx",
                    round_down(start, root.page_bytes),
                    round_up(start + first->p_filesz, root.page_bytes));
        if (os(readlinkat, AT_FDCWD, link, module->path, sizeof module->path - 1) > 0)
            return;
    }
    if (!*name &&
        os(readlinkat, AT_FDCWD, "/proc/self/exe", module->path, sizeof module->path - 1) > 0)
        return;
    text_add(&TEXT_IN(module->path), *name ? name : (const char *)getauxval(AT_EXECFN));
}

static struct segments read_headers(struct module_record *module, const char *name)
{
    const Elf64_Ehdr *header = (const void *)module->start;
    const Elf64_Phdr *segments = NULL, *first = NULL;
    size_t count = 0;
    if (!*name) {
        segments = (const void *)getauxval(AT_PHDR);
        count = getauxval(AT_PHNUM);
    } else if ((uint32_t)safe_load(module->start) == *(const uint32_t *)ELFMAG) {
        segments = (const void *)(module->start + header->e_phoff);
        count = header->e_phnum;
    }
    // Tools that edit libraries can move the segment table out of the mapped file.
    if (count && !safe_load((uintptr_t)&segments[count - 1]))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        if (segments[i].p_type == PT_NOTE)
            copy_build_id(module, &segments[i]);
        if (segments[i].p_type == PT_LOAD && !first)
            first = &segments[i];
    }
    find_path(module, name, first);
    return (struct segments){segments, count};
}

static bool named_in(const char *globs, const struct module_record *module)
{
    const char *name = base_name(module->path);
    return matches_any_glob(globs, name) || matches_any_glob(globs, module->path);
}

struct segments module_describe(struct module_record *module, const struct loaded_object *found)
{
    *module = (struct module_record){
        .start = found->start,
        .end = found->end,
        .bias = found->link_map->l_addr,
        .link_map = (uintptr_t)found->link_map,
        .unwind_index = found->unwind_index,
    };
    struct slot holder = slot_at(module->link_map);
    if (holder.span)
        block_set_flag(holder.block, BLOCK_IS_WATCHED);
    return read_headers(module, found->link_map->l_name);
}

static struct module_record *remember(const struct loaded_object *found)
{
    ASSERT(lock_is_held(LOCK_STACKS));
    struct loaded_module *entry = metadata_allocate(sizeof *entry);
    if (!entry)
        return NULL;
    struct module_record *module = &entry->record;
    struct segments segments = module_describe(module, found);
    module->acts_for_caller = in_runtime(module->start) || named_in(CALLERS_AGENTS, module);
    module->is_chosen = named_in(options.guard_modules, module);
    CALL_HOOKS(module_is_met, module, &segments);
    entry->first_stack = depot_next_id();
    module->next = root.modules;
    store_release(&root.modules, (uintptr_t)module);
    entry->next = loaded;
    store_release(&loaded, entry);
    return module;
}

static bool holds(const struct module_record *module, uintptr_t pc)
{
    return pc - module->start < module->end - module->start;
}

static struct loaded_module *loaded_at(uintptr_t pc)
{
    struct loaded_module *entry = load_acquire(&loaded);
    while (entry && !holds(&entry->record, pc))
        entry = entry->next;
    return entry;
}

struct module_record *module_at(uintptr_t pc)
{
    struct loaded_module *entry = loaded_at(pc);
    struct loaded_object found;
    if (entry)
        return &entry->record;
    return glibc_find_object(pc, &found) ? remember(&found) : NULL;
}

struct module_record *module_when(uintptr_t pc, stack_id stack)
{
    struct loaded_module *entry = loaded_at(pc);
    if (!entry || entry->first_stack > stack)
        entry = (struct loaded_module *)load_acquire(&root.modules);
    while (entry && (entry->first_stack > stack || !holds(&entry->record, pc)))
        entry = (struct loaded_module *)entry->record.next;
    bool was_gone = entry && entry->record.unloaded_at && entry->record.unloaded_at <= stack;
    return entry && !was_gone ? &entry->record : NULL;
}

const struct module_record *module_unloaded(uintptr_t link_map)
{
    struct loaded_module *entry = load_acquire(&loaded), **link = &loaded;
    while (entry && entry->record.link_map != link_map)
        entry = entry->next;
    if (!entry)
        return NULL;
    struct module_record *module = &entry->record;
    lock_acquire(LOCK_STACKS);
    while (*link != entry)
        link = &(*link)->next;
    store_release(link, entry->next);
    callers_forget();
    unwind_forget(module->start, module->end);
    depot_forget(entry->first_stack, module->start, module->end);
    module->unloaded_at = depot_next_id();
    lock_release(LOCK_STACKS);
    return module;
}
