// The calls that map and unmap memory, and those that could tell a held place from a vacant one.
#include "checkers/unmapped/calls.h"

#include "base/newer_headers.h"
#include "base/real.h"
#include "checkers/unmapped/regions.h"
#include "heap/limits.h"
#include "lookup/shadow.h"
#include "stacks/callers.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

// Whether a call that has just failed is worth another try.
static bool has_made_room(size_t bytes, int saved_errno)
{
    if (errno != ENOMEM || !(bytes < 64 * GB ? limits_give_way_to_program() : regions_give_way()))
        return false;
    errno = saved_errno;
    return true;
}

DECLARE_REAL(mmap);
INTERCEPTOR(void *, mmap, void *address, size_t bytes, int protection, int flags, int fd,
            off_t offset)
{
    int saved_errno = errno;
    bool is_placed = address || flags & (MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_GROWSDOWN);
    if (address)
        regions_vacate((uintptr_t)address, bytes);
    void *result = REAL(mmap)(address, bytes, protection, flags, fd, offset);
    if (result == MAP_FAILED && has_made_room(bytes, saved_errno))
        result = REAL(mmap)(address, bytes, protection, flags, fd, offset);
    if (result != MAP_FAILED) {
        regions_note_mapped((uintptr_t)result, bytes, is_placed,
                            caller_stack(CALLER("mmap"), WHOLE_STACK));
    }
    return result;
}
INTERCEPTOR_ALIAS(mmap64, mmap);

DECLARE_REAL(munmap);
INTERCEPTOR(int, munmap, void *address, size_t bytes)
{
    int saved_errno = errno;
    uintptr_t start = (uintptr_t)address;
    // Whatever is mapped here next must not inherit the poison.
    if (shadow_is_read && start % root.page_bytes == 0 && start < root.shadowed_end &&
        bytes < root.shadowed_end - start)
        shadow_clear(start, round_up(bytes, root.page_bytes));
    if (regions_unmap(start, bytes, caller_stack(CALLER("munmap"), WHOLE_STACK)))
        return 0;
    int result = REAL(munmap)(address, bytes);
    return result && has_made_room(0, saved_errno) ? REAL(munmap)(address, bytes) : result;
}

DECLARE_REAL(mremap);
INTERCEPTOR(void *, mremap, void *address, size_t old_bytes, size_t bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    int saved_errno = errno;
    uintptr_t old = (uintptr_t)address;
    regions_vacate(old, larger(old_bytes, bytes));
    if (wanted)
        regions_vacate((uintptr_t)wanted, bytes);
    void *result = REAL(mremap)(address, old_bytes, bytes, flags, wanted);
    if (result == MAP_FAILED && flags & MREMAP_MAYMOVE && has_made_room(bytes, saved_errno))
        result = REAL(mremap)(address, old_bytes, bytes, flags, wanted);
    stack_id stack = result == MAP_FAILED ? 0 : caller_stack(CALLER("mremap"), WHOLE_STACK);
    if (!stack)
        return result;
    size_t kept = result == address ? round_up(bytes, root.page_bytes) : 0;
    if (kept < old_bytes)
        regions_note_moved(old + kept, old_bytes - kept, stack);
    regions_note_mapped((uintptr_t)result, bytes, wanted, stack);
    return result;
}

DECLARE_REAL(shmat);
INTERCEPTOR(void *, shmat, int id, const void *address, int flags)
{
    int saved_errno = errno;
    if (address)
        regions_give_way();  // The segment's size is not at hand.
    void *result = REAL(shmat)(id, address, flags);
    bool retries = result == MAP_FAILED && has_made_room(0, saved_errno);
    return retries ? REAL(shmat)(id, address, flags) : result;
}

#define VACATING(type, name, arguments, ...)                            \
    DECLARE_REAL(name);                                                 \
    INTERCEPTOR(type, name, void *address, size_t bytes, ##__VA_ARGS__) \
    {                                                                   \
        regions_vacate((uintptr_t)address, bytes);                      \
        return REAL(name) arguments;                                    \
    }

VACATING(int, mincore, (address, bytes, pages), unsigned char *pages)
VACATING(int, msync, (address, bytes, flags), int flags)
VACATING(int, posix_madvise, (address, bytes, advice), int advice)
VACATING(int, pkey_mprotect, (address, bytes, protection, key), int protection, int key)
VACATING(int, mlock, (address, bytes))
VACATING(int, mlock2, (address, bytes, flags), unsigned flags)
VACATING(int, munlock, (address, bytes))

void calls_vacate_for_system_call(long number, uintptr_t address, size_t bytes)
{
    if (number == SYS_mremap || number == SYS_shmat)
        regions_give_way();
    else if (number == SYS_munmap)
        regions_unmap(address, bytes, 0);
    else if (number == SYS_mmap
                 ? address != 0
                 : number == SYS_mincore || number == SYS_msync || number == SYS_mlock ||
                       number == SYS_mlock2 || number == SYS_munlock || number == SYS_mbind ||
                       number == SYS_pkey_mprotect)
        regions_vacate(address, bytes);
}
