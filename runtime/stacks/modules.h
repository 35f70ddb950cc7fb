// The modules that stacks pass through, kept after they are unloaded. LOCK_STACKS covers them.
#pragma once

#include "base/glibc.h"
#include "stacks/depot.h"

#include <dlfcn.h>
#include <elf.h>

struct segments {
    const Elf64_Phdr *first;
    size_t count;
};

#define FOR_EACH_SEGMENT(each, of) \
    for (const Elf64_Phdr *each = (of).first; each < (of).first + (of).count; each++)

// Fills a record that is no part of the list. Needs no lock.
struct segments module_describe(struct module_record *module, const struct loaded_object *found);

// NULL for an address in no loaded module, such as generated code.
struct module_record *module_at(uintptr_t pc);
// The one that was there when `stack` was recorded. Needs no lock.
struct module_record *module_when(uintptr_t pc, stack_id stack);

// The loader frees a module's link map once it has unmapped the module, whoever asked for that.
// NULL if the block was no known module's.
const struct module_record *module_unloaded(uintptr_t link_map);
