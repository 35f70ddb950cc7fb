// Works everywhere, but each open block splits a mapping in three.
#include "base/os.h"
#include "heap/backend.h"

#include <sys/mman.h>

static bool open_pages(uintptr_t address, size_t bytes)
{
    return os(mprotect, address, bytes, PROT_READ | PROT_WRITE) == 0;
}

// A fresh mapping merges with its neighbours again, where one that has had pages may not.
static void close_pages(uintptr_t address, size_t bytes)
{
    if (!os_forbid(address, bytes))
        os(mprotect, address, bytes, PROT_NONE);
}

const struct guard_backend mprotect_backend = {
    .protection = PROT_NONE,
    .open = open_pages,
    .close = close_pages,
    .mappings_per_block = 2,
};
