/* Lets a program ask whether redzone is checking it. There is nothing to link, and this file may
 * be copied into any project. `redzone --include-dir` prints where it is installed.
 *
 * A pool hides its objects from the checks, so take each from malloc while they are on:
 *
 *     if (redzone_is_checking())
 *         return malloc(size);
 *
 * The answer is the same throughout a process's life.
 */
#ifndef REDZONE_H
#define REDZONE_H

#if defined(__linux__) && defined(__GNUC__) && (defined(__x86_64__) || defined(__aarch64__))

static __inline__ int redzone_is_checking(void)
{
    int (*checks_heap)(void);
    /* Through the global offset table: a plain weak reference in an executable that is not
     * position-independent is settled, as absent, when it is linked. */
    __asm__(".weak redzone_checks_heap\n"
#ifdef __x86_64__
            "{movq redzone_checks_heap@GOTPCREL(%%rip), %0"
            "|mov %0, redzone_checks_heap@GOTPCREL[rip]}"
#else
            "adrp %0, :got:redzone_checks_heap\n"
            "ldr %0, [%0, :got_lo12:redzone_checks_heap]"
#endif
            : "=r"(checks_heap));
    return checks_heap && checks_heap();
}

#else

#define redzone_is_checking() 0

#endif
#endif
