#include "base/scopes.h"

#include "base/text.h"

static bool is_named(const struct link_map *module, const char *needed)
{
    const Elf64_Dyn *entry = module->l_ld;
    const char *own = module_next_name(module, &entry, DT_SONAME);
    return hash_of(base_name(needed)) == hash_of(own ? own : base_name(module->l_name));
}

static const struct link_map *first_named(const char *needed)
{
    const struct link_map *module = link_map_first();
    while (module && !is_named(module, needed))
        module = module->l_next;
    return module;
}

// NULL if no earlier module needs it, so that it was asked for by name.
static const struct link_map *first_to_need(const struct link_map *module)
{
    for (const struct link_map *user = link_map_first(); user && user != module;
         user = user->l_next) {
        const Elf64_Dyn *entry = user->l_ld;
        for (const char *needed; (needed = module_next_name(user, &entry, DT_NEEDED));) {
            if (is_named(module, needed) && first_named(needed) == module)
                return user;
        }
    }
    return NULL;
}

bool scope_has(const struct scope *scope, const struct link_map *module)
{
    for (size_t i = 0; i < scope->count; i++) {
        if (scope->modules[i] == module)
            return true;
    }
    return false;
}

void scope_find(struct scope *scope, const struct link_map *module)
{
    for (; module; module = first_to_need(module))
        scope->modules[0] = module;
    scope->count = 1;
    for (size_t i = 0; i < scope->count; i++) {
        const Elf64_Dyn *entry = scope->modules[i]->l_ld;
        for (const char *needed;
             (needed = module_next_name(scope->modules[i], &entry, DT_NEEDED));) {
            const struct link_map *found = first_named(needed);
            if (found && !scope_has(scope, found) && scope->count < COUNT_OF(scope->modules))
                scope->modules[scope->count++] = found;
        }
    }
}
