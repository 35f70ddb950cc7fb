// Where a free list is kept changes even between patch releases. But each of these takes only
// objects of exactly its type, so a dying object is given a twin of its type, and is freed as an
// instance of a subclass would be. Nothing else can see the object by then.
#include "python/free_lists.h"

#include "python/interpreter.h"

typedef void destructor(uintptr_t *object);

enum { LARGEST_TYPE_WORDS = 64 };

struct recycled_type {
    uintptr_t original;
    uintptr_t twin[LARGEST_TYPE_WORDS];  // has the original destructor
};

#define FIELD(object, offset) (object)[(offset) / sizeof(uintptr_t)]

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
    if (!FIELD(type->twin, TYPE_FREE))  // it has yet to inherit this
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

void free_lists_bypass(void)
{
#define BYPASS(name) bypass(&recycled_##name, #name, destroy_##name);
    FOR_EACH_RECYCLED_TYPE(BYPASS)
}
