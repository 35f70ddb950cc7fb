#include "stacks/imports.h"

#include "base/glibc.h"
#include "base/os.h"
#include "base/text.h"
#include "stacks/modules.h"

#include <sys/mman.h>

struct import imports_find(const struct link_map *module, const char *globs, size_t skipped)
{
    static const int TAGS[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    struct symbols symbols = symbols_of(module);
    for (size_t which = 0; which < sizeof TAGS / sizeof *TAGS; which++) {
        uintptr_t address = module_entry(module, TAGS[which][0]);
        const Elf64_Rela *table = (void *)(address + (address < symbols.bias ? symbols.bias : 0));
        size_t count = module_entry(module, TAGS[which][1]) / sizeof *table;
        for (size_t i = 0; table && i < count; i++) {
            const char *name = symbols.names + symbols.table[ELF64_R_SYM(table[i].r_info)].st_name;
            if (*name && matches_any_glob(globs, name) && !skipped--)
                return (struct import){(void **)(symbols.bias + table[i].r_offset), name};
        }
    }
    return (struct import){0};
}

static bool is_read_only(uintptr_t page)
{
    struct loaded_object found;
    struct module_record module;
    if (!glibc_find_object(page, &found))
        return false;
    struct segments segments = module_describe(&module, &found);
    FOR_EACH_SEGMENT (each, segments) {
        uintptr_t start = module.bias + each->p_vaddr;
        if (each->p_type == PT_GNU_RELRO && page >= round_down(start, root.page_bytes) &&
            page < round_down(start + each->p_memsz, root.page_bytes))
            return true;
    }
    return false;
}

void imports_redirect(void **slot, void *function)
{
    uintptr_t page = round_down((uintptr_t)slot, root.page_bytes);
    if (os(mprotect, page, root.page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    *slot = function;
    if (is_read_only(page))
        os(mprotect, page, root.page_bytes, PROT_READ);
}
