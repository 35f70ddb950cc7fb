// usage: host LIBRARY [--fixed]
// Loads and unloads the library a few times, and then has it read a block of its own.
#include <dlfcn.h>
#include <sys/mman.h>

#include "testing.h"

// The next library lands above them, and its copy would like to be among them.
static void take_the_addresses_below(void)
{
    const size_t mb = 1 << 20;
    char *start = mmap(NULL, 2200 * mb, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(munmap(start + 1800 * mb, 400 * mb) == 0);
}

int main(int argc, char **argv)
{
    if (getenv("CROWDED"))
        take_the_addresses_below();
    for (int round = 3; round >= 0; round--) {
        void *library = dlopen(argv[1], RTLD_NOW);
        CHECK(library);
        int (*read_at)(size_t, size_t) = dlsym(library, "read_at");
        for (int i = 0; i < 3000; i++)
            read_at(16, 0);
        size_t size = getenv("SIZE") ? atol(getenv("SIZE")) : 13;
        read_at(size, round ? 0 : WRONG_OR_RIGHT(size, 0));
        dlclose(library);
    }
    return done();
}
