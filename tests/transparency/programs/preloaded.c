// Someone else's preloaded library: allocates at start-up, and wraps a checked function.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *prefix;

__attribute__((constructor)) static void start(void)
{
    prefix = strdup("wrapped: ");
}

__attribute__((destructor)) static void stop(void)
{
    free(prefix);
}

int puts(const char *text)
{
    int (*next)(const char *) = dlsym(RTLD_NEXT, "puts");
    fputs(prefix, stdout);
    return next(text);
}
