#include "stacks/python/interpreter.h"

struct interpreter python;

void *python_symbol(const char *name)
{
    // A program that embeds Python may hold the only live copy of a variable.
    void *address = module_address(link_map_first(), name);
    return address ? address : symbols_address(&python.exported, name);
}
