// The runtime's own system calls. They bypass libc, so they leave errno alone, are not
// cancellation points and never reach an interceptor. Failure is a negative errno.
#pragma once

#include "base/arch.h"

#include <sys/syscall.h>

#define OS_CALL(number, a, b, c, d, e, f, ...) \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define os(name, ...) OS_CALL(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)

enum { KERNEL_SIGSET_BYTES = 8 };

struct kernel_action {
    void (*handler)(int);
    uint64_t flags, restorer, mask;
};

#define HUGE_PAGE (2 * MB)

// Set while the kernel locks new mappings, which os_map's must escape.
extern bool os_maps_are_locked;

// The tightest of the limits that count memory which is mapped but unused; SIZE_MAX if none does.
extern size_t os_mapping_limit;

// Anonymous private memory; 0 on failure.
uintptr_t os_map(size_t bytes, int protection, int flags);
// The same, at an address that is `skew` bytes short of a multiple of `alignment`.
uintptr_t os_map_aligned(size_t bytes, size_t alignment, size_t skew, int protection, int flags);
// Even locked ones.
void os_drop_pages(uintptr_t address, size_t bytes);
// Drops the pages and makes the range inaccessible.
bool os_forbid(uintptr_t address, size_t bytes);
// For what is in the range already too, if the system allows.
void os_use_huge_pages(uintptr_t address, size_t bytes);
bool os_can_read(uintptr_t address);
size_t os_limit(int resource);
void os_set_limit(int resource, size_t soft);
// Shadow memory would use up any limit on addresses, so with it the kernel's limit is that much
// larger than the program's. The first converts a limit, and the second the soft one in force.
size_t os_limit_allowing_for_shadow(size_t limit, bool allows);
void os_allow_for_shadow(bool allows);
// The program's.
size_t os_address_space_limit(void);
// Reads a small file as a string; returns its length, or a negative errno.
long os_read_file(const char *path, char *text, size_t room);
uint64_t os_block_signals(void);
void os_restore_signals(uint64_t mask);
// A kernel mask of the signals that may have handlers.
extern uint64_t os_handled_signals;
void os_die_by(int signal);

// Zeroed memory for the runtime's own records, away from the heap. Never freed; NULL on failure.
void *metadata_allocate(size_t bytes);
// Gives back the whole pages of a range. Whoever still reads them finds zeros.
void metadata_discard(void *start, size_t bytes);

// Records that stay where they are as they grow, and take no address space before they do.
struct growing {
    uintptr_t start;
    size_t bytes, most_bytes;
};

// Its start is 0 on failure.
struct growing metadata_begin_growing(size_t most_bytes);
// False if it cannot be so large. Then `most_bytes` says how large it can be.
bool metadata_grow(struct growing *growing, size_t bytes);

// Whether a mapping that starts at `address` holds such records.
bool metadata_begins_at(uintptr_t address);
// Every allocation reads records from all over. A short program would not earn the pages back.
void metadata_use_huge_pages(void);

// The stack is at the top of the address space, whatever its size on this kernel.
INLINE uintptr_t os_end_of_addresses(void)
{
    return (uintptr_t)2 << (63 - __builtin_clzl(root.arguments));
}

INLINE int os_getpid(void)
{
    return (int)os(getpid, 0);
}

INLINE int os_gettid(void)
{
    return (int)os(gettid, 0);
}

INLINE _Noreturn void os_exit(int status)
{
    for (;;)
        os(exit_group, status);
}
