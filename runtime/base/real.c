#include "base/real.h"

#include "base/symbols.h"

void *real_resolve(void **address, const char *name)
{
    return *address = symbols_next_definition(name);
}

bool in_libc(uintptr_t pc)
{
    return link_map_holding((void *)pc) == link_map_holding(REAL_ADDRESS(memcpy));
}
