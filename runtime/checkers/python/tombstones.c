// A free-threaded collector finds objects by walking its own allocator's pages, and threads may
// rightly read the counts of an object that has just died. So objects cannot move to our heap.
//
// A dead object stays for a while as a tombstone instead. Its type is a freed block of ours, which
// has the object's stacks and the name of its real type. Nearly any use of an object looks at its
// type, and so is a use after free like any other.
#include "checkers/python/tombstones.h"

#include "base/fill.h"
#include "heap/births.h"
#include "heap/heap.h"
#include "heap/patterns.h"
#include "heap/policy.h"
#include "lookup/foreign.h"
#include "stacks/python/objects.h"

enum {
    SMALL_BYTES = 512,
    SMALL_KEPT = 1 << 16,
    LARGE_BYTES = 256 * KB,
    LARGE_KEPT = 1 << 7,
};

static struct allocator inner;

// What the interpreter's debug hooks have as their context.
struct debug_hooks {
    char domain;
    struct allocator hooked;
};

bool tombstones_start(struct allocator built_in)
{
    // Debug hooks stay, as the collector then expects their padding before each object.
    const struct debug_hooks *hooks = built_in.context;
    if (!in_python((uintptr_t)built_in.malloc) ||
        (hooks && !in_python((uintptr_t)hooks->hooked.malloc)))
        return false;
    inner = built_in;
    return foreign_start();
}

static stack_id stack_of(struct caller caller)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    stack_id stack = depot_capture(&thread->recent_stacks, caller, policy_light_stacks());
    thread_leave(thread);
    return stack;
}

static bool remember(struct caller caller, void *block, size_t size)
{
    births_note((uintptr_t)block);
    return foreign_add((uintptr_t)block, size, stack_of(caller));
}

void *tombstones_allocate(struct caller caller, size_t size, bool zeroed)
{
    size = larger(size, FOREIGN_GRAIN);
    void *block = zeroed ? inner.calloc(inner.context, 1, size) : inner.malloc(inner.context, size);
    if (!block || remember(caller, block, size))
        return block;
    inner.free(inner.context, block);
    return NULL;
}

void *tombstones_resize(struct caller caller, void *pointer, size_t size)
{
    // Another thread may be given the old address before this one hears that the block has moved.
    struct foreign_block *origin = foreign_at((uintptr_t)pointer), old = *origin;
    *origin = (struct foreign_block){0};
    size = larger(size, FOREIGN_GRAIN);
    void *moved = inner.realloc(inner.context, pointer, size);
    if (!moved)
        *origin = old;
    else
        remember(caller, moved, size);
    return moved;
}

// Returns the address of a freed block, or 0.
static uintptr_t make_dead_type(struct caller caller, stack_id created, uintptr_t real_type)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    void *type = heap_allocate_plain(thread, caller, LAYOUT(TYPE_BYTES), FAMILY_MALLOC);
    if (type) {
        slot_of((uintptr_t)type).block->allocated_stack = created;
        thread->recent_stacks.dying_type = real_type;
        heap_release_plain(thread, caller, type);
        thread->recent_stacks.dying_type = 0;
    }
    thread_leave(thread);
    return (uintptr_t)type;
}

// With one reference, one release too many looks at the type too. That reference is this thread's
// own, so any other that tries to take one finds the object dead, as it expects.
static void inscribe(uintptr_t object, uintptr_t end, uintptr_t type)
{
    uintptr_t body = field_at(object, OBJECT_LENGTH);
    fill(body, smaller(end - body, SCRIBBLE_LIMIT), freed_pattern.byte);
    store_release((uintptr_t *)(object + OBJECT_OWNER), (uintptr_t)__builtin_thread_pointer());
    store_release((uint32_t *)(object + OBJECT_LOCAL_REFERENCES), 1);
    store_release((uintptr_t *)field_at(object, OBJECT_TYPE), type);
}

// Returns the tombstone that has to make room, or NULL.
static void *keep(void *block, size_t bytes)
{
    static void *small[SMALL_KEPT], *large[LARGE_KEPT];
    static size_t small_count, large_count;
    void **place = bytes <= SMALL_BYTES ? &small[add_atomically(&small_count, 1) % SMALL_KEPT]
                                        : &large[add_atomically(&large_count, 1) % LARGE_KEPT];
    return __atomic_exchange_n(place, block, __ATOMIC_ACQ_REL);
}

bool tombstones_release(struct caller caller, void *pointer)
{
    uintptr_t start = (uintptr_t)pointer;
    struct foreign_block *origin = foreign_at(start);
    // A dead one is a bad free, which the heap reports.
    if (!origin || !origin->bytes || origin->is_dead)
        return false;
    size_t bytes = origin->bytes;
    uintptr_t object = bytes <= LARGE_BYTES ? dying_object_in(start, bytes) : 0;
    uintptr_t type =
        object ? make_dead_type(caller, origin->stack, field_of(object, OBJECT_TYPE)) : 0;
    if (type) {
        origin->is_dead = true;
        inscribe(object, start + bytes, type);
        pointer = keep(pointer, bytes);
    }
    if (pointer) {
        *foreign_at((uintptr_t)pointer) = (struct foreign_block){0};
        inner.free(inner.context, pointer);
    }
    return true;
}
