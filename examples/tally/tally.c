// A small extension with four planted mistakes. docs/python.md finds them one by one.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

// How often each of 0 to `highest` occurs.
static PyObject *histogram(PyObject *module, PyObject *arguments)
{
    const unsigned char *values;
    Py_ssize_t count, highest;
    if (!PyArg_ParseTuple(arguments, "y#n", &values, &count, &highest))
        return NULL;
    long *bins = PyMem_Calloc(highest, sizeof *bins);
    if (!bins)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (values[i] <= highest)
            bins[values[i]]++;
    }
    PyObject *result = PyList_New(highest + 1);
    for (Py_ssize_t i = 0; result && i <= highest; i++)
        PyList_SET_ITEM(result, i, PyLong_FromLong(bins[i]));
    PyMem_Free(bins);
    return result;
}

static PyObject *first(PyObject *module, PyObject *list)
{
    return PyList_GetItem(list, 0);
}

static PyObject *label(PyObject *module, PyObject *item)
{
    PyObject *name = PyObject_Repr(item);
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    Py_XDECREF(name);
    return text ? PyUnicode_FromFormat("<%s>", text) : NULL;
}

static PyObject *total(PyObject *module, PyObject *list)
{
    long sum = 0;
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++)
        sum += PyLong_AsLong(PyList_GetItem(list, i));
    return PyErr_Occurred() ? NULL : PyLong_FromLong(sum);
}

static PyObject *percent(PyObject *module, PyObject *share)
{
    char *text = malloc(123);
    if (!text)
        return PyErr_NoMemory();
    snprintf(text, 123, "%.0f%%", 100 * PyFloat_AsDouble(share));
    return PyErr_Occurred() ? NULL : PyUnicode_FromString(text);
}

static PyMethodDef methods[] = {
    {"histogram", histogram, METH_VARARGS},
    {"first", first, METH_O},
    {"label", label, METH_O},
    {"total", total, METH_O},
    {"percent", percent, METH_O},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tally", NULL, -1, methods};

PyMODINIT_FUNC PyInit_tally(void)
{
    return PyModule_Create(&definition);
}
