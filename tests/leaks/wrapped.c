// Two callers lose what they get from a wrapper of malloc, unless given --fixed.
#include "testing.h"

static void *xmalloc(size_t size)
{
    return malloc(size);
}

static char *xstrdup(const char *text)
{
    return strcpy(xmalloc(strlen(text) + 1), text);
}

static void lose_name(void)
{
    char *name = xstrdup("name");  // <- name
    if (is_fixed)
        free(name);
}

static void *table_alloc(void)
{
    return xmalloc(64);
}

static void lose_table(void)
{
    void *table = table_alloc();
    if (is_fixed)
        free(table);
}

int main(void)
{
    lose_name();
    lose_table();
    return done();
}
