#include "stacks/python/interpreter.h"

struct interpreter python;

void *python_symbol(const char *name)
{
    // A program that embeds Python may hold the only live copy of a variable.
    struct symbols program = symbols_of(link_map_first());
    void *address = symbols_address(&program, name);
    return address ? address : symbols_address(&python.exported, name);
}
