// Loads the libraries that its arguments name.
#include "scenario.h"

#include <dlfcn.h>
#include <sys/mman.h>

static void *library;

static void *load(int argument, const char *name)
{
    library = dlopen(arguments[argument], RTLD_NOW);
    CHECK(library);
    return dlsym(library, name);
}

SCENARIO(global)
{
    ((void (*)(int))load(2, "touch_global"))(WRONG_OR_RIGHT(10, 9));
}

SCENARIO(local)
{
    ((void (*)(int))load(2, "touch_local"))(WRONG_OR_RIGHT(10, 9));
}

// The block is older than the library.
SCENARIO(given)
{
    char *block = malloc(10);
    ((void (*)(char *, int))load(2, "touch_given"))(block, WRONG_OR_RIGHT(10, 9));
    free(block);
}

SCENARIO(reloaded)
{
    uintptr_t table = (uintptr_t)load(2, "library_table");
    CHECK(dlclose(library) == 0);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    void *page = (void *)(table & -page_size());
    CHECK(mmap(page, page_size(), PROT_READ | PROT_WRITE, flags, -1, 0) == page);
    memset(page, 0, page_size());
    scenario_global();
}

SCENARIO(throwing)
{
    load(2, "library_table");
    CHECK(((int (*)(void))load(3, "throw_and_catch"))() == 1);
}

#ifdef DEFINES_TABLE
// It takes the place of the library's, and has no redzone.
char library_table[64];

SCENARIO(interposed)
{
    load(2, "library_table");
    memset(library_table, 0, sizeof library_table);
}
#endif
