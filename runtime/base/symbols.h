// Looks up loaded modules' dynamic symbols. Unlike dlsym, this takes no lock, allocates nothing
// and leaves dlerror() alone, so it is safe anywhere.
#pragma once

#include "base/common.h"

#include <link.h>

struct symbols {
    uintptr_t bias;
    Elf64_Sym *table;  // imports come first
    const char *names;
    size_t names_bytes;
    const Elf64_Versym *versions;
    const struct gnu_hash {
        uint32_t bucket_count, first_defined, filter_words, filter_shift;
        uint64_t filter[];
    } * hash;
};

const struct link_map *link_map_holding(const void *address);
const struct link_map *link_map_first(void);

struct symbols symbols_of(const struct link_map *module);
// The default version, or NULL.
Elf64_Sym *symbols_find(const struct symbols *symbols, const char *name);
void *symbols_address(const struct symbols *symbols, const char *name);
// The first definition in a module that was loaded after the runtime, or NULL.
void *symbols_next_definition(const char *name);

// For one name, with no `struct symbols` at hand.
const Elf64_Sym *module_symbol(const struct link_map *module, const char *name);
void *module_address(const struct link_map *module, const char *name);
bool module_imports(const struct link_map *module, const char *name);
// The value of its dynamic entry of this kind, or 0.
uintptr_t module_entry(const struct link_map *module, int tag);
// The name in its next dynamic entry of this kind from `*entry` on, or NULL.
const char *module_next_name(const struct link_map *module, const Elf64_Dyn **entry, int tag);

bool module_is_glibc(const struct link_map *module);
bool module_has_built_in_checks(const struct link_map *module);
const char *module_path(const struct link_map *module);
