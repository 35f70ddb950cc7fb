#include <dlfcn.h>
#include <stdlib.h>

// Built twice under different names, with the same code at different lines.
#ifdef SECOND
#line 1000
#endif

void *make(void *unused)
{
    return malloc(32);  // <- allocated
}

void *release(void *block)
{
    free(block);  // <- freed
    return NULL;
}

void *overrun_own_block(void *index)
{
    volatile char *block = make(NULL);
    block[(long)index] = 1;  // <- error
    return release((void *)block);
}

// Only this library's own RUNPATH leads to the other.
void *run(void *unused)
{
    if (!dlopen("libneighbour.so", RTLD_NOW))
        abort();
    return NULL;
}
