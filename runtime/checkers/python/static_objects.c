// The interpreter would abort, or take the type apart. Other static objects, such as the small
// integers, end in PyObject_Free by themselves. Either way it is a release of no heap block.
#include "checkers/python/static_objects.h"

#include "heap/heap.h"
#include "lookup/slots.h"
#include "stacks/python/interpreter.h"

typedef void destructor(uintptr_t *object);

enum { FIRST_WITH_IMMORTALS = 0x030c0000 };

static destructor *destroy_heap_type;

static void refuse(uintptr_t *object)
{
    struct thread *thread = thread_enter();
    if (thread) {
        heap_release_plain(thread, CALLER("Py_DECREF"), object);
        thread_leave(thread);
    }
    *object = IMMORTAL_REFERENCES;  // The program is to go on.
}

static void destroy_type(uintptr_t *type)
{
    if (field_of((uintptr_t)type, TYPE_FLAGS) & TYPE_IS_IN_HEAP || span_at((uintptr_t)type))
        destroy_heap_type(type);
    else
        refuse(type);
}

static destructor **destructor_of(const char *object)
{
    uintptr_t type = field_of((uintptr_t)python_symbol(object), OBJECT_TYPE);
    return (destructor **)field_at(type, TYPE_DEALLOC);
}

void static_objects_watch(void)
{
    destructor **for_types = destructor_of("PyType_Type");
    if (python.record.is_free_threaded || *for_types == destroy_type)
        return;
    destroy_heap_type = *for_types;
    *for_types = destroy_type;
    if (python.record.version >= FIRST_WITH_IMMORTALS)
        return;
    *destructor_of("_Py_NoneStruct") = refuse;
    *destructor_of("_Py_TrueStruct") = refuse;
    *destructor_of("_Py_NotImplementedStruct") = refuse;
}
