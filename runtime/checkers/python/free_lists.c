// Where a free list is kept changes even between patch releases. But each of these takes only
// objects of exactly its type, so a dying object is given a twin of its type, and is freed as an
// instance of a subclass would be. Nothing else can see the object by then.
// Other lists ask for no type. Each is found by the first object that lands on it, and closed.
#include "checkers/python/free_lists.h"

#include "lookup/foreign.h"
#include "lookup/slots.h"
#include "stacks/python/interpreter.h"

typedef void destructor(uintptr_t *object);

enum {
    LARGEST_TYPE_WORDS = 64,
    FIRST_WITH_UNIFORM_LISTS = 0x030e0000,
    LISTS_WITHIN = 32 * KB,  // of the start of the state that holds them
    LONGEST_LIST = 255,
};

struct recycled_type {
    uintptr_t original;
    uintptr_t twin[LARGEST_TYPE_WORDS];  // has the original destructor
};

#define FIELD(object, offset) (*(uintptr_t *)field_at((uintptr_t)(object), offset))

INLINE void destroy(struct recycled_type *type, uintptr_t *object)
{
    if (FIELD(object, OBJECT_TYPE) == type->original)
        FIELD(object, OBJECT_TYPE) = (uintptr_t)type->twin;
    ((destructor *)FIELD(type->twin, TYPE_DEALLOC))(object);
}

static void bypass(struct recycled_type *type, const char *name, destructor *replacement)
{
    uintptr_t *original = python_symbol(name);
    if (!FIELD(original, TYPE_DEALLOC) || in_runtime(FIELD(original, TYPE_DEALLOC)))
        return;
    type->original = (uintptr_t)original;
    for (size_t i = 0; i < LAYOUT(TYPE_BYTES) / sizeof *original; i++)
        type->twin[i] = original[i];
    FIELD(type->twin, TYPE_BASE) = type->original;  // a debug build asserts that it is a subtype
    if (!FIELD(type->twin, TYPE_FREE))              // it has yet to inherit this
        FIELD(type->twin, TYPE_FREE) = (uintptr_t)python_symbol("PyObject_Free");
    FIELD(original, TYPE_DEALLOC) = (uintptr_t)replacement;
}

#define FOR_EACH_RECYCLED_TYPE(apply) \
    apply(PyDict_Type) apply(PyFloat_Type) apply(PyList_Type) apply(PyLong_Type) apply(PyTuple_Type)

#define DEFINE_DESTRUCTOR(name)                   \
    static struct recycled_type recycled_##name;  \
    static void destroy_##name(uintptr_t *object) \
    {                                             \
        destroy(&recycled_##name, object);        \
    }
FOR_EACH_RECYCLED_TYPE(DEFINE_DESTRUCTOR)

// CPython's, from 3.14. It takes no more objects once its size is negative.
struct free_list {
    uintptr_t first;
    intptr_t size;
};

struct watched_type {
    uintptr_t *original;
    destructor *destroy;
    size_t list_offset;  // 0 until it is found
    unsigned searches;
};

// The interpreter's state, or in a free-threaded build the thread's.
static uintptr_t (*holder_of_lists)(void);

INLINE bool starts_with(uintptr_t list, const uintptr_t *object)
{
    return safe_load(list) == (uintptr_t)object &&
           safe_load(list + offsetof(struct free_list, size)) - 1 < LONGEST_LIST;
}

static NOINLINE void close_list_of(struct watched_type *type, uintptr_t *object)
{
    uintptr_t holder = holder_of_lists();
    if (!type->list_offset && type->searches++ < LONGEST_LIST) {
        for (size_t offset = 8; offset < LISTS_WITHIN && !type->list_offset; offset += 8)
            type->list_offset = starts_with(holder + offset, object) ? offset : 0;
    }
    if (!type->list_offset || !starts_with(holder + type->list_offset, object))
        return;
    // The link to the next object took the place of this one's first word.
    *(struct free_list *)(holder + type->list_offset) = (struct free_list){*object, -1};
    *object = 0;
    ((destructor *)FIELD(type->original, TYPE_FREE))(object);
}

INLINE bool is_allocated(uintptr_t object)
{
    struct slot slot = slot_at(object);
    return slot.span ? slot.block->state == BLOCK_STATE_LIVE : foreign_live_bytes(object);
}

INLINE void destroy_watched(struct watched_type *type, uintptr_t *object)
{
    bool is_exact = FIELD(object, OBJECT_TYPE) == (uintptr_t)type->original;
    type->destroy(object);
    if (unlikely(is_exact && is_allocated((uintptr_t)object)))
        close_list_of(type, object);
}

static void watch(struct watched_type *type, const char *name, destructor *replacement)
{
    uintptr_t *original = python_symbol(name);
    if (!original || in_runtime(FIELD(original, TYPE_DEALLOC)))
        return;
    type->original = original;
    type->destroy = (destructor *)FIELD(original, TYPE_DEALLOC);
    FIELD(original, TYPE_DEALLOC) = (uintptr_t)replacement;
}

#define FOR_EACH_WATCHED_TYPE(apply)                                                          \
    apply(PyCFunction_Type) apply(PyContext_Type) apply(PyListIter_Type) apply(PyMethod_Type) \
        apply(PyRange_Type) apply(PyRangeIter_Type) apply(PySlice_Type) apply(PyTupleIter_Type)

#define DEFINE_WATCHER(name)                      \
    static struct watched_type watched_##name;    \
    static void destroy_##name(uintptr_t *object) \
    {                                             \
        destroy_watched(&watched_##name, object); \
    }
FOR_EACH_WATCHED_TYPE(DEFINE_WATCHER)

void free_lists_bypass(void)
{
#define BYPASS(name) bypass(&recycled_##name, #name, destroy_##name);
    FOR_EACH_RECYCLED_TYPE(BYPASS)
    if (python.record.version < FIRST_WITH_UNIFORM_LISTS)
        return;
    holder_of_lists = (uintptr_t(*)(void))python_symbol(
        python.record.is_free_threaded ? "PyThreadState_Get" : "PyInterpreterState_Get");
#define WATCH(name) watch(&watched_##name, #name, destroy_##name);
    FOR_EACH_WATCHED_TYPE(WATCH)
}
