#include "checkers/python/pools.h"

#include "checkers/leaks/check.h"
#include "checkers/python/allocator.h"
#include "checkers/python/tombstones.h"
#include "heap/heap.h"
#include "lookup/foreign.h"
#include "lookup/slots.h"
#include "stacks/python/objects.h"

static void (*get_allocator)(enum domain, struct allocator *);
static void (*set_allocator)(enum domain, const struct allocator *);
static void *(*main_interpreter)(void);

// pymalloc leaves large blocks to malloc, so a program gets away with passing those to free.
INLINE enum family family_for(size_t size)
{
    return size <= LARGEST_POOLED_BLOCK ? FAMILY_PYTHON : FAMILY_MALLOC;
}

// Python's functions release what malloc returned too, as pymalloc's do.
INLINE void treat_as_malloced(struct slot slot)
{
    if (slot.span && slot.block->family == FAMILY_PYTHON)
        slot.block->family = FAMILY_MALLOC;
}

// To Python, a size of 0 means 1.
INLINE void *allocate(struct caller caller, size_t size)
{
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return NULL;
    void *block = heap_allocate_plain(thread, caller, larger(size, 1), family_for(size));
    thread_leave(thread);
    return block;
}

INLINE void *allocate_zeroed(struct caller caller, size_t size)
{
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return NULL;
    struct request request = {.size = larger(size, 1), .family = family_for(size), .zeroed = true};
    void *block = heap_allocate(thread, caller, &request);
    thread_leave(thread);
    return block;
}

INLINE void *resize(struct caller caller, void *pointer, size_t size)
{
    if (!pointer)
        return allocate(caller, size);
    if (unlikely(foreign_live_bytes((uintptr_t)pointer)))
        return tombstones_resize(caller, pointer, size);
    struct thread *thread = thread_enter();
    if (unlikely(!thread))
        return NULL;
    struct slot slot = live_block(pointer);
    bool was_pooled = slot.span && slot.block->family == FAMILY_PYTHON;
    treat_as_malloced(slot);
    void *moved = heap_resize(thread, caller, pointer, larger(size, 1));
    if (moved && was_pooled)
        slot_of((uintptr_t)moved).block->family = family_for(size);
    thread_leave(thread);
    return moved;
}

INLINE void release(struct caller caller, void *pointer, enum domain domain)
{
    // Nothing else tells of that moment without the program noticing.
    if (unlikely(leaks_await_finalization) && python.is_finalizing())
        leaks_check_before_finalization();
    if (unlikely(python.record.is_free_threaded) && tombstones_release(caller, pointer))
        return;
    struct thread *thread = pointer ? thread_enter() : NULL;
    if (!thread)
        return;
    __builtin_prefetch((char *)pointer - 1, 1);  // while the record is on its way
    struct slot slot = live_block(pointer);
    treat_as_malloced(slot);
    if (domain == DOMAIN_OBJECTS && slot.span && python.record.is_readable) {
        uintptr_t object = dying_object_in((uintptr_t)pointer, block_size(slot));
        thread->recent_stacks.dying_type = object ? field_of(object, OBJECT_TYPE) : 0;
    }
    heap_release_plain(thread, caller, pointer);
    thread->recent_stacks.dying_type = 0;
    thread_leave(thread);
}

#define UNUSED __attribute__((unused))

// Each domain has entry points of its own, so that stacks name the function that was called.
#define DEFINE_ALLOCATOR(prefix, domain)                                                        \
    static void *prefix##_malloc(UNUSED void *context, size_t size)                             \
    {                                                                                           \
        return allocate(CALLER(#prefix "_Malloc"), size);                                       \
    }                                                                                           \
    static void *prefix##_calloc(UNUSED void *context, size_t count, size_t size)               \
    {                                                                                           \
        return allocate_zeroed(CALLER(#prefix "_Calloc"), product(count, size));                \
    }                                                                                           \
    static void *prefix##_realloc(UNUSED void *context, void *pointer, size_t size)             \
    {                                                                                           \
        return resize(CALLER(#prefix "_Realloc"), pointer, size);                               \
    }                                                                                           \
    static void prefix##_free(UNUSED void *context, void *pointer)                              \
    {                                                                                           \
        release(CALLER(#prefix "_Free"), pointer, domain);                                      \
    }                                                                                           \
    static const struct allocator prefix##_allocator = {NULL, prefix##_malloc, prefix##_calloc, \
                                                        prefix##_realloc, prefix##_free}

DEFINE_ALLOCATOR(PyMem, DOMAIN_MEMORY);
DEFINE_ALLOCATOR(PyObject, DOMAIN_OBJECTS);

static void *collected_malloc(UNUSED void *context, size_t size)
{
    return tombstones_allocate(CALLER("PyObject_Malloc"), size, false);
}

static void *collected_calloc(UNUSED void *context, size_t count, size_t size)
{
    return tombstones_allocate(CALLER("PyObject_Calloc"), product(count, size), true);
}

static void *collected_realloc(UNUSED void *context, void *pointer, size_t size)
{
    struct caller caller = CALLER("PyObject_Realloc");
    return pointer ? resize(caller, pointer, size) : tombstones_allocate(caller, size, false);
}

// For the objects of a free-threaded build, whose collector finds them in its own allocator.
static const struct allocator collected_allocator = {NULL, collected_malloc, collected_calloc,
                                                     collected_realloc, PyObject_free};

void pools_prepare_bypass(void)
{
    get_allocator = (__typeof__(get_allocator))python_symbol("PyMem_GetAllocator");
    set_allocator = (__typeof__(set_allocator))python_symbol("PyMem_SetAllocator");
    main_interpreter = (__typeof__(main_interpreter))python_symbol("PyInterpreterState_Main");
}

// An allocator that the embedding program has installed stays.
static void replace_built_in(enum domain domain, const struct allocator *ours)
{
    struct allocator current;
    get_allocator(domain, &current);
    if (in_python((uintptr_t)current.malloc))
        set_allocator(domain, ours);
}

void pools_bypass_if_starting(void)
{
    if (!python_is_usable() || main_interpreter())
        return;
    replace_built_in(DOMAIN_MEMORY, &PyMem_allocator);
    if (!python.record.is_free_threaded) {
        replace_built_in(DOMAIN_OBJECTS, &PyObject_allocator);
        return;
    }
    struct allocator current;
    get_allocator(DOMAIN_OBJECTS, &current);
    if (python.record.is_readable && tombstones_start(current))
        replace_built_in(DOMAIN_OBJECTS, &collected_allocator);
}
