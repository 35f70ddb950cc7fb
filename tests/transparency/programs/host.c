// usage: host SCENARIO LIBRARY...
#include <dlfcn.h>

#include "scenario.h"

static void *load(int argument, int flags)
{
    void *library = dlopen(arguments[argument], RTLD_NOW | flags);
    CHECK(library);
    return library;
}

static void *call(void *library, const char *name, void *argument)
{
    void *(*function)(void *) = dlsym(library, name);
    CHECK(function);
    return function(argument);
}

SCENARIO(run)
{
    call(load(2, 0), "run", NULL);
    overrun();
}

SCENARIO(run_two)
{
    call(load(2, 0), "run", NULL);
    call(load(3, 0), "run", NULL);
    overrun();
}

SCENARIO(exchange_with_deep_binding)
{
    void *plugin = load(2, RTLD_DEEPBIND);
    call(plugin, "release", malloc(10));
    free(call(plugin, "make", NULL));
    call(plugin, "overrun_own_block", (void *)WRONG_OR_RIGHT(32L, 31L));
}

SCENARIO(replace_plugin)
{
    void *first = load(2, 0), *address = dlsym(first, "make");
    char *block = call(first, "make", NULL);
    call(first, "release", WRONG_OR_RIGHT(block, NULL));
    CHECK(dlclose(first) == 0);
    void *second = load(3, 0);
    call(second, "release", call(second, "make", NULL));
    if (dlsym(second, "make") == address)
        fputs("same address\n", stderr);
    block[0] = 1;
    free(block);
}

SCENARIO(vendor_bug_then_own)
{
    call(load(2, 0), "overrun_own_block", (void *)32L);
    stale_read();
}
