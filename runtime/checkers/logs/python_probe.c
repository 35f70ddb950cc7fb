#include "checkers/logs/python_probe.h"

#include "base/os.h"
#include "checkers/logs/send.h"
#include "lookup/slots.h"
#include "session/session.h"
#include "stacks/depot.h"
#include "stacks/python/chain.h"

#include <string.h>

// From CPython's public interface.
enum { TAKES_ONE = 0x08, TAKES_ARRAY = 0x80, FILE_INPUT = 257 };

typedef uintptr_t object;

struct built_in_module {
    const char *name;
    object (*initialize)(void);
};

struct method {
    const char *name;
    void *function;
    int flags;
    const char *documentation;
};

// Every argument and result that is used here fits an integer register.
#define CALL(name, ...) ((object(*)(object, ...))python_symbol(#name))((object)__VA_ARGS__)

static object (*initialize_marshal)(void);
static uintptr_t (*current_thread)(void);  // a subinterpreter's too, unlike python.thread_state
static long (*as_number)(object);
static void (*add_reference)(object);
static int (*line_of)(object);
static object (*list_item)(object, long);

// send(bytes)
static object send(object self, object bytes)
{
    (void)self;
    log_send(field_at(bytes, BYTES_DATA), field_of(bytes, OBJECT_LENGTH),
             (struct log_facts){.subject = LOG_SUBJECT_PYTHON});
    add_reference(bytes);
    return bytes;
}

// variable(code, index, default), of the innermost frame that runs `code`. Unlike f_locals, this
// allocates nothing, which would cost a guard page, and keeps no value alive.
static object variable(object self, const object *arguments)
{
    (void)self;
    uintptr_t frame = innermost_frame(current_thread());
    while (frame && code_of(frame) != arguments[0])
        frame = outer_frame(frame);
    size_t offset = LAYOUT(FRAME_VARIABLES) + as_number(arguments[1]) * sizeof(object);
    object value = frame ? object_at(frame + offset) : 0;
    value = value ? value : arguments[2];
    add_reference(value);
    return value;
}

// at_line(list, frame) is list[frame.f_lineno], which would allocate past line 256.
static object at_line(object self, const object *arguments)
{
    (void)self;
    object item = list_item(arguments[0], line_of(arguments[1]));
    add_reference(item);
    return item;
}

// spare(object), which the interpreter made only to call the probe. Later ones from the same stack
// get no guard page, which would cost more than all the rest of a hit.
static object spare(object self, object made)
{
    (void)self;
    struct slot slot = slot_at(made);
    if (slot.span && slot.block->allocated_stack)
        stack_record(slot.block->allocated_stack)->site_traits &= ~SITE_TRAIT_CHOSEN;
    add_reference(made);
    return made;
}

void python_probe_adjust_options(void)
{
    // The guard policy looks at SITE_TRAIT_CHOSEN only when there is a choice of modules.
    if (options.logs.python_probe[0] && !options.guard_modules[0])
        options.guard_modules[0] = '*';
}

static bool run_probe(void)
{
    static struct method sender = {"send", send, TAKES_ONE, NULL};
    static struct method reader = {"variable", variable, TAKES_ARRAY, NULL};
    static struct method indexer = {"at_line", at_line, TAKES_ARRAY, NULL};
    static struct method sparer = {"spare", spare, TAKES_ONE, NULL};
    static char source[32 * KB];
    if (os_read_file(options.logs.python_probe, source, sizeof source) < 0)
        return false;
    object code = CALL(Py_CompileString, source, "<redzone>", FILE_INPUT);
    object names = code ? CALL(PyDict_New, 0) : 0;
    bool has_started = names && CALL(PyEval_EvalCode, code, names, names) &&
                       CALL(PyObject_CallFunction, CALL(PyDict_GetItemString, names, "start"),
                            "siNNNN", options.logs.python_points, options.logs.logs_exceptions,
                            CALL(PyCFunction_NewEx, &sender, NULL, NULL),
                            CALL(PyCFunction_NewEx, &reader, NULL, NULL),
                            CALL(PyCFunction_NewEx, &indexer, NULL, NULL),
                            CALL(PyCFunction_NewEx, &sparer, NULL, NULL));
    CALL(Py_DecRef, code);
    CALL(Py_DecRef, names);
    return has_started;
}

static object start(void)
{
    if (!run_probe()) {
        CALL(PyErr_Clear, 0);
        log_send(0, 0, (struct log_facts){.subject = LOG_SUBJECT_PYTHON});
    }
    return initialize_marshal();
}

// An interpreter imports marshal before it can import any file, whatever its flags and environment.
void python_probe_prepare(void)
{
    struct built_in_module **table = python_symbol("PyImport_Inittab");
    if (!options.logs.python_probe[0] || !table)
        return;
    current_thread = python_symbol("PyThreadState_Get");
    as_number = python_symbol("PyLong_AsLong");
    line_of = python_symbol("PyFrame_GetLineNumber");
    list_item = python_symbol("PyList_GetItem");
    add_reference = python_symbol("Py_IncRef");
    for (struct built_in_module *module = *table; module->name; module++) {
        if (strcmp(module->name, "marshal") == 0 && module->initialize != start) {
            initialize_marshal = module->initialize;
            module->initialize = start;
        }
    }
}
