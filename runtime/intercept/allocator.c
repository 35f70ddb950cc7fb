// glibc's allocator functions, with glibc's answers in the corner cases.
#include "base/real.h"
#include "checkers/hostile/failures.h"
#include "checkers/hostile/schedule.h"
#include "heap/heap.h"
#include "lookup/slots.h"
#include "stacks/callers.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

DECLARE_REAL(malloc);
DECLARE_REAL(calloc);
DECLARE_REAL(realloc);
DECLARE_REAL(free);
DECLARE_REAL(memalign);
DECLARE_REAL(malloc_usable_size);

static void *fail_with(int error)
{
    errno = error;
    return NULL;
}

INLINE void *finish(struct thread *thread, void *block)
{
    thread_leave(thread);
    if (unlikely(!block))
        errno = ENOMEM;
    return block;
}

INTERCEPTOR(void *, malloc, size_t size)
{
    struct caller caller = CALLER("malloc");
    if (allocation_is_refused(caller, size, FAMILY_MALLOC))
        return fail_with(ENOMEM);
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return REAL(malloc)(size);
    return finish(thread, heap_allocate_plain(thread, caller, size, FAMILY_MALLOC));
}

INTERCEPTOR(void, free, void *pointer)
{
    if (!pointer)
        return;
    struct thread *thread = thread_enter();
    if (unlikely(!thread)) {
        if (!span_at((uintptr_t)pointer))
            REAL(free)(pointer);
        return;
    }
    heap_release_plain(thread, CALLER("free"), pointer);
    thread_leave(thread);
    schedule_point(RETURN_ADDRESS);
}

INTERCEPTOR(void *, calloc, size_t count, size_t size)
{
    struct caller caller = CALLER("calloc");
    if (allocation_is_refused(caller, product(count, size), FAMILY_MALLOC))
        return fail_with(ENOMEM);
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return REAL(calloc)(count, size);
    struct request request = {.size = product(count, size), .zeroed = true};
    return finish(thread, heap_allocate(thread, caller, &request));
}

INTERCEPTOR(void *, realloc, void *pointer, size_t size)
{
    struct caller caller = CALLER("realloc");
    if (size && allocation_is_refused(caller, size, FAMILY_MALLOC))
        return fail_with(ENOMEM);
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return REAL(realloc)(pointer, size);
    if (!pointer)
        return finish(thread, heap_allocate_plain(thread, caller, size, FAMILY_MALLOC));
    if (size)
        return finish(thread, heap_resize(thread, caller, pointer, size));
    heap_release_plain(thread, caller, pointer);
    thread_leave(thread);
    return NULL;
}

INTERCEPTOR(void *, reallocarray, void *pointer, size_t count, size_t size)
{
    // Through the symbol table, as glibc's does: the program may define realloc.
    void *(*volatile resize)(void *, size_t) = realloc;
    return resize(pointer, product(count, size));
}

static bool is_power_of_two(size_t value)
{
    return value && !(value & (value - 1));
}

INLINE void *allocate_aligned(struct caller caller, size_t alignment, size_t size)
{
    if (allocation_is_refused(caller, size, FAMILY_MALLOC))
        return fail_with(ENOMEM);
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return REAL(memalign)(alignment, size);
    struct request request = {.size = size, .alignment = alignment};
    return finish(thread, heap_allocate(thread, caller, &request));
}

static size_t next_power_of_two(size_t value)
{
    return value <= 1 ? 1 : (size_t)2 << (63 - __builtin_clzl(value - 1));
}

INTERCEPTOR(void *, memalign, size_t alignment, size_t size)
{
    alignment = next_power_of_two(alignment);
    return alignment ? allocate_aligned(CALLER("memalign"), alignment, size) : fail_with(EINVAL);
}

INTERCEPTOR(void *, aligned_alloc, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) && strverscmp(gnu_get_libc_version(), "2.38") >= 0)
        return fail_with(EINVAL);
    alignment = next_power_of_two(alignment);
    return alignment ? allocate_aligned(CALLER("aligned_alloc"), alignment, size)
                     : fail_with(EINVAL);
}

INTERCEPTOR(int, posix_memalign, void **result, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *block = allocate_aligned(CALLER("posix_memalign"), alignment, size);
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

INTERCEPTOR(void *, valloc, size_t size)
{
    return allocate_aligned(CALLER("valloc"), getpagesize(), size);
}

INTERCEPTOR(void *, pvalloc, size_t size)
{
    return allocate_aligned(CALLER("pvalloc"), getpagesize(),
                            larger(size, round_up(size, getpagesize())));
}

INTERCEPTOR(size_t, malloc_usable_size, void *pointer)
{
    if (pointer && !this_thread && !span_at((uintptr_t)pointer))
        return REAL(malloc_usable_size)(pointer);
    return heap_block_size(pointer);
}

INTERCEPTOR_ALIAS(__libc_free, free);
INTERCEPTOR_ALIAS(__libc_malloc, malloc);
INTERCEPTOR_ALIAS(__libc_calloc, calloc);
INTERCEPTOR_ALIAS(__libc_realloc, realloc);
INTERCEPTOR_ALIAS(__libc_memalign, memalign);
INTERCEPTOR_ALIAS(__libc_valloc, valloc);
INTERCEPTOR_ALIAS(__libc_pvalloc, pvalloc);
