// Compiles only if the numbers in abi.h are right for the interpreter whose headers it is given.
#define Py_BUILD_CORE
#include <Python.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_stackref.h>
#else
#include <internal/pycore_frame.h>
#endif

#include "abi.h"

#define LAYOUT(field) \
    ((uint16_t)((uint64_t)(field) >> LAYOUT_BITS * (PY_MINOR_VERSION - OLDEST_PYTHON)))
#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours)
#define AT(ours, type, field) SAME(ours, offsetof(type, field))

AT(OBJECT_TYPE, PyObject, ob_type);
AT(OBJECT_LENGTH, PyVarObject, ob_size);
AT(OBJECT_LENGTH, PyASCIIObject, length);
AT(BYTES_DATA, PyBytesObject, ob_sval);
AT(STRING_STATE, PyASCIIObject, state);
SAME(LAYOUT(ASCII_DATA), sizeof(PyASCIIObject));
SAME(LAYOUT(UNICODE_DATA), sizeof(PyCompactUnicodeObject));

AT(TYPE_NAME, PyTypeObject, tp_name);
AT(TYPE_DEALLOC, PyTypeObject, tp_dealloc);
AT(TYPE_FLAGS, PyTypeObject, tp_flags);
AT(TYPE_FREE, PyTypeObject, tp_free);
SAME(TYPE_IS_METATYPE, Py_TPFLAGS_TYPE_SUBCLASS);
SAME(LAYOUT(TYPE_BYTES), sizeof(PyTypeObject));

AT(CODE_FILE, PyCodeObject, co_filename);
AT(CODE_NAME, PyCodeObject, co_qualname);
AT(CODE_LINE_TABLE, PyCodeObject, co_linetable);
AT(LAYOUT(CODE_FIRST_LINE), PyCodeObject, co_firstlineno);
AT(LAYOUT(CODE_FIRST_TRACEABLE), PyCodeObject, _co_firsttraceable);
AT(LAYOUT(CODE_INSTRUCTIONS), PyCodeObject, co_code_adaptive);

AT(LAYOUT(FRAME_PREVIOUS), _PyInterpreterFrame, previous);
AT(LAYOUT(FRAME_OWNER), _PyInterpreterFrame, owner);
AT(LAYOUT(FRAME_VARIABLES), _PyInterpreterFrame, localsplus);
SAME(OWNED_BY_GENERATOR, FRAME_OWNED_BY_GENERATOR);
SAME(OWNED_BY_EVALUATOR, FRAME_OWNED_BY_FRAME_OBJECT + 1);

#if PY_MINOR_VERSION == 11
AT(LAYOUT(FRAME_IS_ENTRY), _PyInterpreterFrame, is_entry);
#else
SAME(LAYOUT(FRAME_IS_ENTRY), 0);
#endif

#if PY_MINOR_VERSION <= 12
AT(LAYOUT(THREAD_C_FRAME), PyThreadState, cframe);
AT(LAYOUT(CURRENT_FRAME), _PyCFrame, current_frame);
AT(LAYOUT(C_FRAME_PREVIOUS), _PyCFrame, previous);
AT(LAYOUT(FRAME_CODE), _PyInterpreterFrame, f_code);
AT(FRAME_INSTRUCTION, _PyInterpreterFrame, prev_instr);
#else
SAME(LAYOUT(THREAD_C_FRAME), 0);
AT(LAYOUT(CURRENT_FRAME), PyThreadState, current_frame);
AT(LAYOUT(FRAME_CODE), _PyInterpreterFrame, f_executable);
AT(FRAME_INSTRUCTION, _PyInterpreterFrame, instr_ptr);
#endif

#if PY_MINOR_VERSION >= 14
SAME(CODE_POINTER_TAG, Py_TAG_BITS);
#endif

// Bit fields have no constant offsets.
int main(void)
{
    PyASCIIObject wide = {.state.kind = 1}, compact = {.state.compact = 1};
    PyASCIIObject ascii = {.state.ascii = 1};
    return *(uint8_t *)&wide.state != 1 << STRING_WIDTH_SHIFT ||
           *(uint8_t *)&compact.state != STRING_IS_COMPACT ||
           *(uint8_t *)&ascii.state != STRING_IS_ASCII;
}
