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

void metadata_discard(void *start, size_t bytes)
{
    uintptr_t first = round_up((uintptr_t)start, root.page_bytes);
    uintptr_t end = round_down((uintptr_t)start + bytes, root.page_bytes);
    if (first < end)
        os(madvise, first, end - first, MADV_DONTNEED);
}

void metadata_use_huge_pages(void)
{
    lock_acquire(LOCK_METADATA);
    for (struct header *each = uses_huge_pages ? NULL : mappings; each; each = each->next)
        os_use_huge_pages((uintptr_t)each, each->bytes);
    uses_huge_pages = true;
    lock_release(LOCK_METADATA);
}

// The kernel fills the addresses from the top, and will hardly come down to these.
static uintptr_t remote_address(size_t room)
{
    static size_t taken;
    return round_down(root.runtime_start / 3, HUGE_PAGE) + add_atomically(&taken, 2 * room);
}

struct growing metadata_begin_growing(size_t most_bytes)
{
    uintptr_t wanted = remote_address(most_bytes);
    long got =
        os(mmap, wanted, root.page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (got == (long)wanted) {
        *(struct header *)got = (struct header){.signature = signature_for(got)};
        os(munlock, got, root.page_bytes);
        return (struct growing){got + CACHE_LINE, root.page_bytes - CACHE_LINE, most_bytes};
    }
    if (got >= 0)
        os(munmap, got, root.page_bytes);
    most_bytes = smaller(most_bytes, os_address_space_limit() / 32);
    return (struct growing){(uintptr_t)metadata_allocate(most_bytes), most_bytes, most_bytes};
}

bool metadata_grow(struct growing *growing, size_t bytes)
{
    if (likely(bytes <= growing->bytes))
        return true;
    uintptr_t start = growing->start - CACHE_LINE;
    size_t before = growing->bytes + CACHE_LINE, after = round_up(bytes + CACHE_LINE, HUGE_PAGE);
    if (bytes > growing->most_bytes || os(mremap, start, before, after, 0) < 0) {
        growing->most_bytes = growing->bytes;
        return false;
    }
    growing->bytes = after - CACHE_LINE;
    if (uses_huge_pages)
        os_use_huge_pages(start, after);
    else
        os(madvise, start, after, MADV_NOHUGEPAGE);
    return true;
}
