// Mistakes with counts of references. Each function takes (fixed) or (object, fixed).
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define TAKES_FIXED(name) static PyObject *name(PyObject *module, PyObject *fixed)
#define TAKES_OBJECT(name)                                                                \
    static PyObject *name##_of(PyObject *object, PyObject *fixed);                        \
    static PyObject *name(PyObject *module, PyObject *arguments)                          \
    {                                                                                     \
        return name##_of(PyTuple_GET_ITEM(arguments, 0), PyTuple_GET_ITEM(arguments, 1)); \
    }                                                                                     \
    static PyObject *name##_of(PyObject *object, PyObject *fixed)

static PyObject *finish(PyObject *object, PyObject *fixed)
{
    if (fixed == Py_True)
        Py_DECREF(object);
    Py_RETURN_NONE;
}

TAKES_FIXED(make_text)
{
    return finish(PyUnicode_FromString("a temporary"), fixed);  // <- make_text allocated
}

TAKES_FIXED(make_nest)
{
    return finish(Py_BuildValue("{s[ds]}", "key", 1.5, "text"), fixed);  // <- make_nest allocated
}

TAKES_FIXED(make_ring)
{
    PyObject *list = PyList_New(0);  // <- make_ring allocated
    PyList_Append(list, list);
    return finish(list, fixed);
}

TAKES_OBJECT(make_instance)
{
    PyObject *instance =
        PyType_GenericAlloc((PyTypeObject *)object, 0);  // <- make_instance allocated
    PyObject *weak = PyWeakref_NewRef(instance, NULL);
    Py_DECREF(finish(instance, fixed));
    return weak;
}

TAKES_FIXED(make_entry)
{
    PyObject *table = PyDict_New(),
             *value = PyBytes_FromString("a value");  // <- make_entry allocated
    PyDict_SetItemString(table, "key", value);
    Py_DECREF(table);
    return finish(value, fixed);
}

TAKES_OBJECT(get_value)
{
    return finish(PyObject_GetAttrString(object, "value"), fixed);  // <- get_value referenced
}

TAKES_OBJECT(hold)
{
    Py_INCREF(object);
    return finish(object, fixed);
}

// None of this is a leak.
TAKES_FIXED(keep_things)
{
    static PyObject *cache;
    PyObject **state = PyModule_GetState(module), *item = PyFloat_FromDouble(0.5);
    if (!cache) {
        cache = PyList_New(0);
        *state = Py_NewRef(PyDict_New());
    }
    PyList_Append(cache, item);
    Py_DECREF(item);
    PyUnicode_InternFromString("a name that is asked for on every call");
    PyErr_NewException("references.Error", NULL, NULL);
    Py_RETURN_NONE;
}

// Only the number that this returns leads to the list.
TAKES_FIXED(open_handle)
{
    return PyLong_FromVoidPtr(PyList_New(0));
}

static PyObject *close_handle(PyObject *module, PyObject *handle)
{
    return PyLong_AsVoidPtr(handle);
}

TAKES_OBJECT(keep_unaligned)
{
    static struct __attribute__((packed)) entry {
        struct entry *next;
        char kind;
        PyObject *object;
    } * entries;
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){entries, 0, Py_NewRef(object)};
    entries = entry;
    Py_RETURN_NONE;
}

static PyTypeObject static_type = {PyVarObject_HEAD_INIT(NULL, 0).tp_name = "references.Static"};

TAKES_OBJECT(lend)
{
    // A small integer starts with a billion references.
    if (PyLong_CheckExact(object) && Py_REFCNT(object) > 1000 && fixed != Py_True)
        Py_SET_REFCNT(object, 1000);
    return fixed == Py_True ? Py_NewRef(object) : object;
}

static PyMethodDef methods[] = {
    {"make_text", make_text, METH_O},
    {"make_nest", make_nest, METH_O},
    {"make_ring", make_ring, METH_O},
    {"make_entry", make_entry, METH_O},
    {"keep_things", keep_things, METH_O},
    {"make_instance", make_instance, METH_VARARGS},
    {"get_value", get_value, METH_VARARGS},
    {"hold", hold, METH_VARARGS},
    {"lend", lend, METH_VARARGS},
    {"open_handle", open_handle, METH_O},
    {"close_handle", close_handle, METH_O},
    {"keep_unaligned", keep_unaligned, METH_VARARGS},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "references", 0, sizeof(void *), methods};

PyMODINIT_FUNC PyInit_references(void)
{
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    PyModule_AddType(module, &static_type);
    PyModule_AddObjectRef(module, "TABLE", PyDict_New());
    PyList_New(0);
    return module;
}
