#include <Python.h>

struct parser {
    int depth, is_strict;
};

static PyObject *parse(PyObject *module, PyObject *is_fixed)
{
    struct parser *parser = PyMem_Malloc(sizeof *parser);
    if (is_fixed == Py_True)
        parser->is_strict = 0;
    PyObject *result = PyUnicode_FromString(parser->is_strict ? "strict" : "lax");  // <- error
    PyMem_Free(parser);
    return result;
}

static PyMethodDef methods[] = {{"parse", parse, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "unset_extension", NULL, 0, methods};

PyMODINIT_FUNC PyInit_unset_extension(void)
{
    return PyModule_Create(&definition);
}
