// Each size has a ring of frames. A returned frame is poisoned whether or not it is used again, so
// a longer ring would catch little more. A ring therefore starts small enough to stay in the cache,
// and grows only when its frames are in use.
//
// The compilers free small frames inline, through a pointer to the frame's flag in its last word.
#include "checkers/shadow/fake_stack.h"

#include "base/entry.h"
#include "base/os.h"
#include "lookup/shadow.h"
#include "threads/thread.h"

#include <sys/mman.h>

enum {
    SIZE_COUNT = 11,
    SMALLEST_FRAME = 64,
    RING_BYTES = MB,
    FIRST_RING_BYTES = 4 * KB,
    LEAST_FRAMES = 8
};

struct fake_stack {
    uint8_t frames[SIZE_COUNT][RING_BYTES];
    struct ring {
        size_t next, mask;
    } rings[SIZE_COUNT];
    bool has_garbage;
    uint8_t is_in_use[SIZE_COUNT][RING_BYTES / SMALLEST_FRAME + 64];  // staggered across the cache
};

static THREAD_LOCAL struct fake_stack *fake_stack;
static THREAD_LOCAL unsigned suppressions;

INLINE size_t frame_bytes(unsigned size)
{
    return (size_t)SMALLEST_FRAME << size;
}

INLINE struct frame_header *frame_at(struct fake_stack *stack, unsigned size, size_t number)
{
    return (struct frame_header *)&stack->frames[size][number * frame_bytes(size)];
}

// It stays with the thread's record, because a fiber may take frames along to another thread.
static struct fake_stack *adopt(void)
{
    struct thread *thread = this_thread;
    if (!thread || suppressions)
        return NULL;
    if (!thread->fake_stack) {
        // Functions expect a frame to be aligned to its size.
        size_t bytes = round_up(sizeof *fake_stack, root.page_bytes);
        struct fake_stack *stack = (void *)os_map_aligned(bytes, frame_bytes(SIZE_COUNT - 1), 0,
                                                          PROT_READ | PROT_WRITE, MAP_NORESERVE);
        if (!stack)
            return NULL;
        os(madvise, stack, bytes, MADV_NOHUGEPAGE);
        for (unsigned size = 0; size < SIZE_COUNT; size++)
            stack->rings[size].mask =
                larger(FIRST_RING_BYTES / frame_bytes(size), LEAST_FRAMES) - 1;
        thread->fake_stack = stack;
    }
    return fake_stack = thread->fake_stack;
}

void fake_stack_expect_garbage(void)
{
    if (fake_stack)
        fake_stack->has_garbage = true;
}

void fake_stack_collect(struct stack_bounds dead)
{
    struct fake_stack *stack = this_thread ? this_thread->fake_stack : NULL;
    for (unsigned size = 0; stack && size < SIZE_COUNT; size++) {
        for (size_t number = 0; number <= stack->rings[size].mask; number++) {
            struct frame_header *frame = frame_at(stack, size, number);
            if (stack->is_in_use[size][number] && stack_holds(dead, frame->real_stack)) {
                shadow_fill((uintptr_t)frame, frame_bytes(size), POISON_AFTER_RETURN);
                stack->is_in_use[size][number] = false;
            }
        }
    }
}

INLINE uintptr_t occupy(struct fake_stack *stack, unsigned size, size_t number, size_t bytes,
                        uintptr_t sp)
{
    struct frame_header *frame = frame_at(stack, size, number);
    frame->real_stack = sp;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->is_in_use[size][number] = true;
    ((uint8_t **)((uintptr_t)frame + frame_bytes(size)))[-1] = &stack->is_in_use[size][number];
    shadow_fill((uintptr_t)frame, size <= 4 ? frame_bytes(size) : bytes, 0);
    return (uintptr_t)frame;
}

// The next frame is taken. Returns 0, for the function to use the real stack, if most of them are.
static NOINLINE uintptr_t allocate_slowly(unsigned size, size_t bytes, uintptr_t sp)
{
    enum { PROBES = 32 };
    struct fake_stack *stack = fake_stack ? fake_stack : adopt();
    if (!stack)
        return 0;
    struct ring *ring = &stack->rings[size];
    for (;;) {
        for (int probe = 0; probe < PROBES; probe++) {
            size_t number = ring->next++ & ring->mask;
            if (!stack->is_in_use[size][number])
                return occupy(stack, size, number, bytes, sp);
        }
        if (stack->has_garbage) {
            stack->has_garbage = false;
            // The caller has no frame yet, so one from this very depth is garbage too.
            fake_stack_collect(stack_dead_below(sp + 1));
        } else if ((ring->mask + 1) * frame_bytes(size) < RING_BYTES) {
            ring->next = ring->mask + 1;
            ring->mask = 2 * ring->mask + 1;
        } else {
            return 0;
        }
    }
}

// A signal handler that interrupts this takes the frame after.
INLINE uintptr_t allocate(unsigned size, size_t bytes)
{
    struct fake_stack *stack = fake_stack;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (unlikely(!stack))
        return allocate_slowly(size, bytes, sp);
    size_t number = stack->rings[size].next++ & stack->rings[size].mask;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (unlikely(stack->is_in_use[size][number]))
        return allocate_slowly(size, bytes, sp);
    return occupy(stack, size, number, bytes, sp);
}

#define FRAMES_OF_SIZE(size)                                                    \
    ENTRY(uintptr_t, __asan_stack_malloc_##size, size_t bytes)                  \
    {                                                                           \
        return allocate(size, bytes);                                           \
    }                                                                           \
    ENTRY_ALIAS(__asan_stack_malloc_always_##size, __asan_stack_malloc_##size); \
    ENTRY(void, __asan_stack_free_##size, uintptr_t frame, size_t bytes)        \
    {                                                                           \
        shadow_fill(frame, bytes, POISON_AFTER_RETURN);                         \
        *((uint8_t **)(frame + frame_bytes(size)))[-1] = false;                 \
    }

FRAMES_OF_SIZE(0)
FRAMES_OF_SIZE(1)
FRAMES_OF_SIZE(2)
FRAMES_OF_SIZE(3)
FRAMES_OF_SIZE(4)
FRAMES_OF_SIZE(5)
FRAMES_OF_SIZE(6)
FRAMES_OF_SIZE(7)
FRAMES_OF_SIZE(8)
FRAMES_OF_SIZE(9)
FRAMES_OF_SIZE(10)

// For collectors that scan stacks.
ENTRY(void *, __asan_get_current_fake_stack, void)
{
    return fake_stack;
}

ENTRY(uintptr_t, __asan_addr_is_in_fake_stack, struct fake_stack *stack, uintptr_t address,
      uintptr_t *start, uintptr_t *end)
{
    size_t offset = address - (uintptr_t)stack;
    if (!stack || offset >= sizeof stack->frames)
        return 0;
    unsigned size = offset / RING_BYTES;
    struct frame_header *frame = frame_at(stack, size, offset % RING_BYTES / frame_bytes(size));
    if (frame->magic != FRAME_MAGIC)
        return 0;
    if (start)
        *start = (uintptr_t)(frame + 1);
    if (end)
        *end = (uintptr_t)frame + frame_bytes(size);
    return frame->real_stack;
}

ENTRY(void, __asan_suppress_fake_stack, void)
{
    suppressions++;
    fake_stack = NULL;
}

ENTRY(void, __asan_unsuppress_fake_stack, void)
{
    suppressions -= suppressions > 0;
}
