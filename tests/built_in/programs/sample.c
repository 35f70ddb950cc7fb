// A Python extension over library.c.
#include <Python.h>

void touch_local(int index);

static PyObject *touch(PyObject *module, PyObject *index)
{
    touch_local(PyLong_AsLong(index));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"touch", touch, METH_O}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sample", NULL, -1, methods};

PyMODINIT_FUNC PyInit_sample(void)
{
    return PyModule_Create(&definition);
}
