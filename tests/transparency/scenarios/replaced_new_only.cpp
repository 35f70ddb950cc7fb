// Counting allocations this way is common, and relies on the library's delete calling free.
#include <string>

#include "scenario.h"

static int news;

void *operator new(size_t size)
{
    news++;
    return malloc(size);
}

SCENARIO(library_delete_frees_the_replacements_block)
{
    delete new std::string(100, 'x');
    delete[] new long[3];
    printf("%d news\n", news);
    overrun();
}
