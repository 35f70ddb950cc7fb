// Frees a block twice through a wrapper of free, unless given --fixed.
#include "testing.h"

static void *xmalloc(size_t size)
{
    return malloc(size);
}

static void xfree(void *block)
{
    free(block);
}

static void tree_free(void *tree)
{
    xfree(tree);
}

int main(void)
{
    void *tree = xmalloc(64);
    xfree(tree);
    if (!is_fixed)
        tree_free(tree);
    return done();
}
