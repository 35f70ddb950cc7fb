#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

bool os_maps_are_locked;
size_t os_mapping_limit = SIZE_MAX;
uint64_t os_handled_signals;

// What a mapping grows by is locked only if the mapping is.
static long map_unlocked(size_t bytes, int protection, int flags)
{
    long seed = os(mmap, 0, root.page_bytes, protection, flags, -1);
    if (seed < 0)
        return seed;
    os(munlock, seed, root.page_bytes);
    long address = os(mremap, seed, root.page_bytes, bytes, MREMAP_MAYMOVE);
    if (address < 0)
        os(munmap, seed, root.page_bytes);
    return address;
}

uintptr_t os_map(size_t bytes, int protection, int flags)
{
    flags |= MAP_PRIVATE | MAP_ANONYMOUS;
    long address = os_maps_are_locked ? map_unlocked(bytes, protection, flags)
                                      : os(mmap, 0, bytes, protection, flags, -1);
    return address < 0 ? 0 : (uintptr_t)address;
}

uintptr_t os_map_aligned(size_t bytes, size_t alignment, size_t skew, int protection, int flags)
{
    // Recent kernels align large mappings by themselves.
    uintptr_t start = os_map(bytes, protection, flags);
    if ((start + skew) % alignment == 0 || !start)
        return start;
    os(munmap, start, bytes);
    start = os_map(bytes + alignment, protection, flags);
    if (!start)
        return 0;
    uintptr_t aligned = round_up(start + skew, alignment) - skew;
    if (aligned > start)
        os(munmap, start, aligned - start);
    os(munmap, aligned + bytes, start + alignment - aligned);
    return aligned;
}

bool os_forbid(uintptr_t address, size_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    if (os(mmap, address, bytes, PROT_NONE, flags, -1) < 0)
        return false;
    if (os_maps_are_locked)
        os(munlock, address, bytes);
    return true;
}

void os_drop_pages(uintptr_t address, size_t bytes)
{
    if (os(madvise, address, bytes, MADV_DONTNEED) < 0) {
        os(munlock, address, bytes);
        os(madvise, address, bytes, MADV_DONTNEED);
    }
}

bool os_can_read(uintptr_t address)
{
    // The kernel reads the mask before it finds the request invalid.
    return address >= root.page_bytes &&
           os(rt_sigprocmask, -1, round_down(address, 8), 0, KERNEL_SIGSET_BYTES) == -EINVAL;
}

size_t os_limit(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os(prlimit64, 0, resource, 0, &limit);
    return limit.rlim_cur;
}

void os_set_limit(int resource, size_t soft)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os(prlimit64, 0, resource, 0, &limit);
    limit.rlim_cur = soft;
    os(prlimit64, 0, resource, &limit, 0);
}

size_t os_limit_allowing_for_shadow(size_t limit, bool allows)
{
    size_t shadow = os_end_of_addresses() / SHADOW_GRANULE;
    return limit < 2 * shadow ? limit % shadow + (allows ? shadow : 0) : limit;
}

void os_allow_for_shadow(bool allows)
{
    size_t before = os_limit(RLIMIT_AS), after = os_limit_allowing_for_shadow(before, allows);
    if (after != before)
        os_set_limit(RLIMIT_AS, after);
}

size_t os_address_space_limit(void)
{
    return os_limit_allowing_for_shadow(os_limit(RLIMIT_AS), false);
}

uint64_t os_block_signals(void)
{
    // Faults must still arrive, and so must the signal by which glibc changes user ids.
    enum { SIGSETXID = 33 };
    uint64_t blocked = ~(1UL << (SIGSEGV - 1) | 1UL << (SIGBUS - 1) | 1UL << (SIGSETXID - 1));
    uint64_t before = 0;
    os(rt_sigprocmask, SIG_SETMASK, &blocked, &before, KERNEL_SIGSET_BYTES);
    return before;
}

void os_restore_signals(uint64_t mask)
{
    os(rt_sigprocmask, SIG_SETMASK, &mask, 0, KERNEL_SIGSET_BYTES);
}

void os_use_huge_pages(uintptr_t address, size_t bytes)
{
    enum { COLLAPSE = 25 };  // Linux 6.1
    os(madvise, address, bytes, MADV_HUGEPAGE);
    // Only where it has begun to fill.
    for (uintptr_t at = round_up(address, HUGE_PAGE); at + HUGE_PAGE <= address + bytes;
         at += HUGE_PAGE) {
        unsigned char resident = 0;
        os(mincore, at, 1, &resident);
        if (!(resident & 1))
            break;
        os(madvise, at, HUGE_PAGE, COLLAPSE);
    }
}

void os_die_by(int signal)
{
    os(rt_sigaction, signal, &(struct kernel_action){.handler = SIG_DFL}, 0, KERNEL_SIGSET_BYTES);
    os(rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){1UL << (signal - 1)}, 0, KERNEL_SIGSET_BYTES);
    os(tgkill, os_getpid(), os_gettid(), signal);
}
