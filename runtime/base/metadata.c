#include "base/lock.h"
#include "base/os.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64 };

// At the start of each mapping. LOCK_METADATA covers the list.
static struct header {
    uintptr_t signature;
    size_t bytes;
    struct header *next;
} * mappings;

static bool uses_huge_pages;

static uintptr_t signature_for(uintptr_t address)
{
    return address ^ ROOT_MAGIC;
}

bool metadata_begins_at(uintptr_t address)
{
    return os_can_read(address) && safe_load(address) == signature_for(address);
}

// An inaccessible page on each side keeps a runaway overflow away from the records.
static uintptr_t map_fenced(size_t bytes)
{
    size_t page = root.page_bytes;
    bytes = round_up(CACHE_LINE + bytes, page);
    uintptr_t fence = os_map_aligned(bytes + 2 * page, bytes < HUGE_PAGE ? page : HUGE_PAGE, page,
                                     PROT_NONE, MAP_NORESERVE);
    if (!fence)
        return 0;
    struct header *header = (struct header *)(fence + page);
    if (os(mprotect, header, bytes, PROT_READ | PROT_WRITE) < 0) {
        os(munmap, fence, bytes + 2 * page);
        return 0;
    }
    if (uses_huge_pages)
        os_use_huge_pages((uintptr_t)header, bytes);
    else
        os(madvise, header, bytes, MADV_NOHUGEPAGE);
    *header = (struct header){signature_for((uintptr_t)header), bytes, mappings};
    mappings = header;
    return (uintptr_t)header + CACHE_LINE;
}

static uintptr_t take_from_chunk(size_t bytes)
{
    enum { CHUNK_BYTES = 4 * MB - CACHE_LINE };
    static uintptr_t next, end;
    if (end - next < bytes) {
        next = map_fenced(CHUNK_BYTES);
        end = next ? next + CHUNK_BYTES : 0;
    }
    uintptr_t result = next;
    if (result)
        next += bytes;
    return result;
}

void *metadata_allocate(size_t bytes)
{
    bytes = round_up(bytes, CACHE_LINE);
    lock_acquire(LOCK_METADATA);
    uintptr_t result = bytes < HUGE_PAGE ? take_from_chunk(bytes) : map_fenced(bytes);
    lock_release(LOCK_METADATA);
    return (void *)result;
}

void metadata_use_huge_pages(void)
{
    lock_acquire(LOCK_METADATA);
    for (struct header *each = uses_huge_pages ? NULL : mappings; each; each = each->next)
        os_use_huge_pages((uintptr_t)each, each->bytes);
    uses_huge_pages = true;
    lock_release(LOCK_METADATA);
}
