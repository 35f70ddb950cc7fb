// usage: many_blocks COUNT SIZE
// Keeps COUNT blocks alive, prints how much memory that took, and overruns one more.
#include <sys/mman.h>

#include "planted.h"

int main(int argc, char **argv)
{
    long count = atol(argv[1]), size = atol(argv[2]);
    for (long i = 0; i < count; i++) {
        char *block = malloc(size);
        CHECK(block);
        memset(block, 1, size);
    }
    // The program still has mappings and address space left for its own use.
    for (int i = 0; i < 1000; i++) {
        int protection = i % 2 ? PROT_READ : PROT_NONE;
        CHECK(mmap(NULL, 1 << 19, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    }
    fprintf(stderr, "using %ld KiB\n", memory_in_use());
    overrun();
    return done();
}
