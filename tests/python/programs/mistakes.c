// An extension whose functions each make one mistake, unless their last argument is true.
#include <Python.h>
#include <pthread.h>

#define FUNCTION(name, format, ...)                                      \
    static PyObject *name##_body(PyObject *object, int fixed);           \
    static PyObject *name(PyObject *module, PyObject *arguments)         \
    {                                                                    \
        PyObject *object = NULL;                                         \
        int fixed;                                                       \
        if (!PyArg_ParseTuple(arguments, format, ##__VA_ARGS__, &fixed)) \
            return NULL;                                                 \
        return name##_body(object, fixed);                               \
    }                                                                    \
    static PyObject *name##_body(PyObject *object, int fixed)

FUNCTION(overrun, "p")
{
    char *block = PyMem_Malloc(24);  // <- overrun allocated
    memset(block, 0, 25 - fixed);    // <- overrun error
    PyMem_Free(block);
    Py_RETURN_NONE;
}

FUNCTION(overrun_into_slack, "p")
{
    static char *kept;
    kept = PyMem_Malloc(24);
    kept[24 - fixed] = 1;
    Py_RETURN_NONE;
}

FUNCTION(overrun_local, "p")
{
    volatile char local[8];
    local[8 - fixed] = 1;
    Py_RETURN_NONE;
}

FUNCTION(follow_null, "p")
{
    static int somewhere;
    return PyLong_FromLong(*(fixed ? &somewhere : NULL));
}

FUNCTION(free_with_libc, "p")
{
    (fixed ? PyMem_Free : free)(PyMem_Realloc(PyMem_Malloc(8), 24));
    Py_RETURN_NONE;
}

static void *overrun_plainly(void *fixed)
{
    char *block = malloc(32);  // <- plain allocated
    block[32 - !!fixed] = 1;   // <- plain error
    free(block);
    return NULL;
}

FUNCTION(overrun_without_gil, "p")
{
    PyThreadState *state = PyEval_SaveThread();
    overrun_plainly((void *)(long)fixed);
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

FUNCTION(overrun_in_native_thread, "p")
{
    pthread_t thread;
    pthread_create(&thread, NULL, overrun_plainly, (void *)(long)fixed);
    pthread_join(thread, NULL);
    Py_RETURN_NONE;
}

FUNCTION(call_back, "Op", &object)
{
    return PyObject_CallNoArgs(object);
}

FUNCTION(overrun_buffer, "Op", &object)
{
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_WRITABLE) < 0)
        return NULL;
    memset(view.buf, 0, view.len + (fixed ? 0 : 2));
    PyBuffer_Release(&view);
    Py_RETURN_NONE;
}

// `object` makes an exporter, whose buffer is then read after its last reference has gone.
FUNCTION(read_released_buffer, "Op", &object)
{
    PyObject *exporter = PyObject_CallNoArgs(object);
    Py_buffer view;
    PyObject_GetBuffer(exporter, &view, PyBUF_SIMPLE);
    Py_DECREF(exporter);
    const volatile char *data = view.buf;
    char first = *data;
    PyBuffer_Release(&view);
    return PyLong_FromLong(fixed ? first : *data);
}

FUNCTION(release_borrowed, "Op", &object)
{
    if (!fixed)
        Py_DECREF(PyList_GetItem(object, 0));  // <- borrowed freed
    Py_RETURN_NONE;
}

FUNCTION(close_twice, "p")
{
    int descriptor = dup(0);
    close(descriptor);
    if (!fixed)
        close(descriptor);
    Py_RETURN_NONE;
}

static void free_content(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, NULL));
}

// An object that leaks its 77 bytes as it is destroyed.
FUNCTION(forgetful_owner, "p")
{
    return PyCapsule_New(malloc(77), NULL, fixed ? free_content : NULL);
}

FUNCTION(fill_cache, "p")
{
    static void *cache;
    if (!cache)
        cache = malloc(99);
    Py_RETURN_NONE;
}

FUNCTION(forget_result, "Op", &object)
{
    PyObject *text = PyObject_Repr(object);
    if (fixed)
        Py_XDECREF(text);
    Py_RETURN_NONE;
}

#define METHOD(name)              \
    {                             \
#name, name, METH_VARARGS \
    }

static PyMethodDef methods[] = {
    METHOD(overrun),
    METHOD(overrun_into_slack),
    METHOD(overrun_local),
    METHOD(follow_null),
    METHOD(free_with_libc),
    METHOD(overrun_without_gil),
    METHOD(overrun_in_native_thread),
    METHOD(call_back),
    METHOD(overrun_buffer),
    METHOD(read_released_buffer),
    METHOD(release_borrowed),
    METHOD(close_twice),
    METHOD(forgetful_owner),
    METHOD(fill_cache),
    METHOD(forget_result),
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "mistakes", NULL, -1, methods};

PyMODINIT_FUNC PyInit_mistakes(void)
{
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
