// Succeeds only if the numbers in abi.h are right for the interpreter whose headers it is given.
#undef NDEBUG
#define Py_BUILD_CORE
#include <Python.h>
#include <internal/pycore_gc.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_stackref.h>
#else
#include <internal/pycore_frame.h>
#endif

#include "abi.h"

#ifdef Py_GIL_DISABLED
#define BUILD (NEWEST_PYTHON - OLDEST_PYTHON + 1 + PY_MINOR_VERSION - OLDEST_FREE_THREADED)
#define EXTRA_BYTES FREE_THREADED_EXTRA_BYTES
#else
#define BUILD (PY_MINOR_VERSION - OLDEST_PYTHON)
#define EXTRA_BYTES 0
#endif

#define LAYOUT(field) (((size_t[]){field})[BUILD])
#define SAME(ours, theirs) assert((ours) == (theirs))
#define AT(ours, type, field) SAME(ours, offsetof(type, field))
#define IN_OBJECT(ours, type, field) AT(EXTRA_BYTES + (ours), type, field)

static unsigned state_of(PyASCIIObject string)
{
    return *(unsigned *)&string.state >> LAYOUT(STRING_WIDTH_SHIFT);
}

int main(void)
{
    IN_OBJECT(OBJECT_TYPE, PyObject, ob_type);
    IN_OBJECT(OBJECT_LENGTH, PyVarObject, ob_size);
    IN_OBJECT(OBJECT_LENGTH, PyASCIIObject, length);
    IN_OBJECT(BYTES_DATA, PyBytesObject, ob_sval);
    IN_OBJECT(STRING_STATE, PyASCIIObject, state);
    SAME(LAYOUT(ASCII_DATA), sizeof(PyASCIIObject));
    SAME(LAYOUT(UNICODE_DATA), sizeof(PyCompactUnicodeObject));

    IN_OBJECT(TYPE_NAME, PyTypeObject, tp_name);
    IN_OBJECT(TYPE_DEALLOC, PyTypeObject, tp_dealloc);
    IN_OBJECT(TYPE_FLAGS, PyTypeObject, tp_flags);
    IN_OBJECT(TYPE_BASE, PyTypeObject, tp_base);
    IN_OBJECT(TYPE_FREE, PyTypeObject, tp_free);
    SAME(TYPE_IS_METATYPE, Py_TPFLAGS_TYPE_SUBCLASS);
    SAME(TYPE_IS_INTEGER, Py_TPFLAGS_LONG_SUBCLASS);
    SAME(DIGIT_BITS, PyLong_SHIFT);
    SAME(TYPE_IS_STRING, Py_TPFLAGS_UNICODE_SUBCLASS);
    SAME(TYPE_IS_COLLECTED, Py_TPFLAGS_HAVE_GC);
    SAME(TYPE_IS_IN_HEAP, Py_TPFLAGS_HEAPTYPE);
    IN_OBJECT(WEAK_REFERENCE_TARGET, PyWeakReference, wr_object);
    AT(LAYOUT(THREAD_STACK_TOP), PyThreadState, datastack_top);
    AT(LAYOUT(THREAD_STACK_TOP) + sizeof(void *), PyThreadState, datastack_limit);
    SAME(LAYOUT(TYPE_BYTES), sizeof(PyTypeObject));

    IN_OBJECT(CODE_FILE, PyCodeObject, co_filename);
    IN_OBJECT(CODE_NAME, PyCodeObject, co_qualname);
    IN_OBJECT(CODE_LINE_TABLE, PyCodeObject, co_linetable);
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
    IN_OBJECT(INTEGER_DIGITS, PyLongObject, ob_digit);
    SAME(LAYOUT(DIGIT_COUNT_SHIFT), 0);
#else
    SAME(LAYOUT(FRAME_IS_ENTRY), 0);
    IN_OBJECT(OBJECT_LENGTH, PyLongObject, long_value.lv_tag);
    IN_OBJECT(INTEGER_DIGITS, PyLongObject, long_value.ob_digit);
    SAME(LAYOUT(DIGIT_COUNT_SHIFT), _PyLong_NON_SIZE_BITS);
    SAME(TYPE_HAS_MANAGED_PARTS, Py_TPFLAGS_PREHEADER);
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
    SAME(Py_TAG_BITS & ~CODE_POINTER_TAG, 0);
#endif

#ifdef Py_GIL_DISABLED
    AT(OBJECT_OWNER, PyObject, ob_tid);
    AT(OBJECT_BITS, PyObject, ob_gc_bits);
    SAME(OBJECT_IS_DEFERRED, _PyGC_BITS_DEFERRED);
    AT(OBJECT_LOCAL_REFERENCES, PyObject, ob_ref_local);
    AT(OBJECT_SHARED_REFERENCES, PyObject, ob_ref_shared);
    SAME(SHARED_REFERENCES_SHIFT, _Py_REF_SHARED_SHIFT);
    SAME((uintptr_t)__builtin_thread_pointer(), _Py_ThreadId());
#endif

#if defined Py_GIL_DISABLED && PY_MINOR_VERSION >= 14
    AT(LAYOUT(FRAME_CODE_COPY), _PyInterpreterFrame, tlbc_index);
    AT(LAYOUT(CODE_COPIES), PyCodeObject, co_tlbc);
    AT(CODE_COPIES_ENTRIES, _PyCodeArray, entries);
#else
    SAME(LAYOUT(CODE_COPIES), 0);
#endif

    SAME(STRING_IS_INTERNED, *(unsigned *)&(PyASCIIObject){.state.interned = 3}.state);
    SAME(STRING_WIDTH, state_of((PyASCIIObject){.state.kind = 7}));
    SAME(STRING_IS_COMPACT, state_of((PyASCIIObject){.state.compact = 1}));
    SAME(STRING_IS_ASCII, state_of((PyASCIIObject){.state.ascii = 1}));
}
