// Guard markers (Linux 6.13): entries in the page table that fault, at no cost in mappings.
#include "base/os.h"
#include "heap/backend.h"

#include <sys/mman.h>

enum { ADVICE_GUARD_INSTALL = 102, ADVICE_GUARD_REMOVE = 103 };

static bool install(uintptr_t address, size_t bytes)
{
    if (os(madvise, address, bytes, ADVICE_GUARD_INSTALL) == 0)
        return true;
    os(munlock, address, bytes);  // locked pages take no markers
    return os(madvise, address, bytes, ADVICE_GUARD_INSTALL) == 0;
}

static bool start(void)
{
    // Emulators accept any advice, so see that the kernel then refuses to write there.
    uintptr_t page = os_map(root.page_bytes, PROT_READ | PROT_WRITE, 0);
    bool works = page && install(page, root.page_bytes) && os(uname, page) < 0;
    if (page)
        os(munmap, page, root.page_bytes);
    return works;
}

static bool open_pages(uintptr_t address, size_t bytes)
{
    return os(madvise, address, bytes, ADVICE_GUARD_REMOVE) == 0;
}

static void close_pages(uintptr_t address, size_t bytes)
{
    install(address, bytes);
}

const struct guard_backend markers_backend = {
    .start = start,
    .protection = PROT_READ | PROT_WRITE,
    .adopt = install,
    .open = open_pages,
    .close = close_pages,
};
