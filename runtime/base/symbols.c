#include "base/symbols.h"

#include "base/glibc.h"
#include "base/text.h"

#include <sys/auxv.h>

const struct link_map *link_map_holding(const void *address)
{
    struct loaded_object found;
    return glibc_find_object((uintptr_t)address, &found) ? found.link_map : NULL;
}

const struct link_map *link_map_first(void)
{
    const struct link_map *module = link_map_holding(&root);
    while (module->l_prev)
        module = module->l_prev;
    return module;
}

struct symbols symbols_of(const struct link_map *module)
{
    struct symbols symbols = {.bias = module->l_addr};
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        // The loader adds the bias to these in place, except where they are read-only.
        uintptr_t address =
            entry->d_un.d_ptr + (entry->d_un.d_ptr < module->l_addr ? module->l_addr : 0);
        if (entry->d_tag == DT_SYMTAB)
            symbols.table = (Elf64_Sym *)address;
        else if (entry->d_tag == DT_STRTAB)
            symbols.names = (const char *)address;
        else if (entry->d_tag == DT_STRSZ)
            symbols.names_bytes = entry->d_un.d_val;
        else if (entry->d_tag == DT_VERSYM)
            symbols.versions = (const Elf64_Versym *)address;
        else if (entry->d_tag == DT_GNU_HASH)
            symbols.hash = (const void *)address;
    }
    return symbols;
}

static bool are_equal(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

enum { NO_VERSION = 0, OLD_VERSION = 0x8000 };

static Elf64_Sym *find_except(const struct symbols *symbols, const char *name, unsigned unwanted)
{
    const struct gnu_hash *table = symbols->hash;
    if (!table || !symbols->table || !symbols->names)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count - table->first_defined;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i = chains[i] & 1 ? 0 : i + 1) {
        Elf64_Sym *symbol = &symbols->table[i];
        if ((chains[i] | 1) == (hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            !(symbols->versions && symbols->versions[i] & unwanted) &&
            are_equal(symbols->names + symbol->st_name, name))
            return symbol;
    }
    return NULL;
}

Elf64_Sym *symbols_find(const struct symbols *symbols, const char *name)
{
    return find_except(symbols, name, OLD_VERSION);
}

void *symbols_address(const struct symbols *symbols, const char *name)
{
    const Elf64_Sym *symbol = symbols_find(symbols, name);
    return symbol ? (void *)(symbols->bias + symbol->st_value) : NULL;
}

bool module_imports(const struct link_map *module, const char *name)
{
    struct symbols symbols = symbols_of(module);
    if (!symbols.hash || !symbols.table || !symbols.names)
        return false;
    // With nothing to export there is no hash chain to bound the table, but the names follow it.
    bool exports_nothing = symbols.hash->first_defined == 1 && symbols.hash->bucket_count == 1;
    size_t count = symbols.hash->first_defined;
    if (exports_nothing && (const void *)symbols.table < (const void *)symbols.names)
        count = (size_t)(symbols.names - (const char *)symbols.table) / sizeof *symbols.table;
    for (size_t i = 1; i < count; i++) {
        if (symbols.table[i].st_name < symbols.names_bytes &&
            are_equal(symbols.names + symbols.table[i].st_name, name))
            return symbols.table[i].st_shndx == SHN_UNDEF;
    }
    return false;
}

void *symbols_next_definition(const char *name)
{
    for (const struct link_map *module = link_map_holding(&root)->l_next; module;
         module = module->l_next) {
        struct symbols symbols = symbols_of(module);
        const Elf64_Sym *symbol = symbols_find(&symbols, name);
        // glibc keeps some functions only for the programs that were built with an older one.
        if (!symbol && module_is_glibc(module))
            symbol = find_except(&symbols, name, NO_VERSION);
        if (!symbol)
            continue;
        void *address = (void *)(symbols.bias + symbol->st_value);
        bool needs_choosing = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
        return needs_choosing ? ((void *(*)(uint64_t, void *))address)(getauxval(AT_HWCAP), NULL)
                              : address;
    }
    return NULL;
}

const Elf64_Sym *module_symbol(const struct link_map *module, const char *name)
{
    struct symbols symbols = symbols_of(module);
    return symbols_find(&symbols, name);
}

void *module_address(const struct link_map *module, const char *name)
{
    struct symbols symbols = symbols_of(module);
    return symbols_address(&symbols, name);
}

uintptr_t module_entry(const struct link_map *module, int tag)
{
    for (const Elf64_Dyn *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

const char *module_next_name(const struct link_map *module, const Elf64_Dyn **entry, int tag)
{
    for (; *entry && (*entry)->d_tag != DT_NULL; ++*entry) {
        if ((*entry)->d_tag == tag)
            return symbols_of(module).names + (*entry)++->d_un.d_val;
    }
    return NULL;
}

bool module_is_glibc(const struct link_map *module)
{
    return matches_any_glob(GLIBC_LIBRARIES, base_name(module->l_name));
}

bool module_has_built_in_checks(const struct link_map *module)
{
    return module_imports(module, "__asan_init");
}

const char *module_path(const struct link_map *module)
{
    return *module->l_name ? module->l_name : (const char *)getauxval(AT_EXECFN);
}
