#include "checkers/python/new_references.h"

#include "checkers/leaks/references.h"
#include "lookup/foreign.h"
#include "stacks/imports.h"

// Each takes at most four arguments, all in integer registers, and returns a new reference.
// clang-format off
#define FOR_EACH_GETTER(apply)                                                                     \
    apply(Py_NewRef) apply(Py_XNewRef) apply(PyObject_GetAttr) apply(PyObject_GetAttrString)       \
    apply(PyObject_GetItem) apply(PySequence_GetItem) apply(PyMapping_GetItemString)               \
    apply(PyList_GetItemRef) apply(PyIter_Next) apply(PyObject_GetIter) apply(PySet_Pop)           \
    apply(PySequence_Fast) apply(PySequence_Tuple) apply(PyObject_Str) apply(PyObject_Repr)        \
    apply(PyObject_Bytes) apply(PyBytes_FromObject) apply(PyUnicode_FromObject)                    \
    apply(PyNumber_Index) apply(PyNumber_Long) apply(PyNumber_Float) apply(PyObject_Call)          \
    apply(PyObject_CallObject) apply(PyObject_CallNoArgs) apply(PyObject_CallOneArg)               \
    apply(PyObject_Vectorcall) apply(PyObject_VectorcallMethod) apply(PyErr_GetRaisedException)
// clang-format on

typedef uintptr_t getter(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static NOINLINE void note(struct caller caller, uintptr_t object)
{
    struct thread *thread = span_at(object) || foreign_at(object) ? thread_enter() : NULL;
    if (!thread)
        return;
    references_note_taken(object, depot_capture(&thread->recent_stacks, caller, WHOLE_STACK));
    thread_leave(thread);
}

#define DEFINE_GETTER(name)                                                             \
    static getter *real_##name;                                                         \
    static uintptr_t watched_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) \
    {                                                                                   \
        uintptr_t object = real_##name(a, b, c, d);                                     \
        note(CALLER(#name), object);                                                    \
        return object;                                                                  \
    }
FOR_EACH_GETTER(DEFINE_GETTER)

// The view holds a reference until it is released.
static getter *real_PyObject_GetBuffer;
static uintptr_t watched_PyObject_GetBuffer(uintptr_t object, uintptr_t b, uintptr_t c, uintptr_t d)
{
    note(CALLER("PyObject_GetBuffer"), object);
    return real_PyObject_GetBuffer(object, b, c, d);
}

static void watch(const struct link_map *module, const char *name, getter **real, getter *watched)
{
    *real = (getter *)python_symbol(name);
    void **slot = *real ? imports_find(module, name, 0).slot : NULL;
    if (slot && *slot == (void *)*real)  // Python binds an extension as it loads it.
        imports_redirect(slot, watched);
}

void new_references_watch(const struct link_map *module)
{
#define WATCH(name) watch(module, #name, &real_##name, watched_##name);
    FOR_EACH_GETTER(WATCH)
    WATCH(PyObject_GetBuffer)
}
