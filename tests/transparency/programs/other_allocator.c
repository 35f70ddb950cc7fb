// Linked with an allocator whose own entry points are named by OWN_MALLOC and OWN_FREE.
#include <malloc.h>

#include "planted.h"

void *OWN_MALLOC(size_t size, int flags);
void OWN_FREE(void *block, int flags);

int main(void)
{
    // With that allocator in charge, its own functions and the standard ones share one heap.
    OWN_FREE(OWN_MALLOC(100, 0), 0);
#ifdef MIXED
    free(OWN_MALLOC(100, 0));
    OWN_FREE(malloc(100), 0);
#endif
    free(realloc(strdup("text"), 5000));
    overrun();
    return done();
}
