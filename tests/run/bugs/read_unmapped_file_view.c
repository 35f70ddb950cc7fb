// finding: use-after-unmap
// without guards: exact
#include <sys/mman.h>

#include "testing.h"

int main(void)
{
    volatile char *view = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!is_fixed)
        munmap((void *)view, 4096);  // <- freed
    char first = view[0];            // <- error
    KEEP(first);
    return done();
}
