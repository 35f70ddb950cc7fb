// Stands in for 32 bits of address randomisation, which is a setting of the whole machine: under an
// unlimited stack, something then lies where the shadow belongs before any library starts.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "testing.h"

static long raw_call(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    register long r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

__attribute__((no_sanitize_address)) static void take_a_low_address(void)
{
    static struct rlimit limit;
    raw_call(SYS_getrlimit, RLIMIT_STACK, (long)&limit, 0, 0);
    if (limit.rlim_cur == RLIM_INFINITY)
        raw_call(SYS_mmap, 1L << 43, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED);
}
__attribute__((section(".preinit_array"), used)) static void (*first)(void) = take_a_low_address;

int main(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY);
    CHECK(!getenv("REDZONE_STACK_LIMIT"));
    volatile char local[13];
    local[WRONG_OR_RIGHT(13, 12)] = 1;
    return done();
}
