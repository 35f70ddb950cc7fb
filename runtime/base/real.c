#include "base/real.h"

#include "base/symbols.h"

void *real_resolve(void **address, const char *name)
{
    return *address = symbols_next_definition(name);
}

bool in_libc(uintptr_t pc)
{
    const struct link_map *module = link_map_holding((void *)pc);
    return module && module_is_glibc(module);
}
