#include "base/real.h"

#include "base/symbols.h"

void *real_resolve(void **address, const char *name)
{
    return *address = symbols_next_definition(name);
}
