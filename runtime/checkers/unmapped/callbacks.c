// A process may have several copies of libffi, or none, so its functions are not interposed: the
// modules that use the first copy are redirected. LOCK_QUARANTINE covers the tables.
#include "checkers/unmapped/callbacks.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "reporting/report.h"
#include "stacks/callers.h"
#include "stacks/imports.h"

#ifdef __x86_64__
enum { FFI_DEFAULT_ABI = 2, CLOSURE_BYTES = 56 };
#else
enum { FFI_DEFAULT_ABI = 1, CLOSURE_BYTES = 48 };
#endif

static const char ALLOCATE[] = "ffi_closure_alloc", FREE[] = "ffi_closure_free";

static struct {
    void *(*allocate)(size_t bytes, void **code);
    void (*free)(void *closure);
    int (*prepare)(void *closure, void *signature, void *function, void *data, void *code);
    uint64_t signature[8];  // an ffi_cif: no arguments, and a word for a result
} libffi;

struct callback {
    void *closure;
    struct region region;
};

static struct {
    struct callback live[16384];  // When it is nearly full, some go unchecked.
    struct callback released[CALLBACKS_HELD];
    size_t released_count;
} * tables;

// The entry near the closure's place that holds `held`, or else the last of them.
static struct callback *live_entry(const void *closure, const void *held)
{
    enum { NEAR = 32 };
    struct callback *entry =
        &tables->live[hash_combine(0, (uintptr_t)closure) % (COUNT_OF(tables->live) - NEAR)];
    for (int tries = 0; tries < NEAR && entry->closure != held; tries++)
        entry++;
    return entry;
}

void callbacks_report_call(void *signature, uint64_t *result, void **arguments,
                           struct region *region)
{
    (void)signature, (void)arguments;
    report_begin(TRIGGER_CALLBACK, NULL, region->start)->facts.region = (uintptr_t)region;
    report_send(NULL, region->released_stack);
    *result = 0;
}

static void *allocate_closure(size_t bytes, void **code)
{
    void *closure = libffi.allocate(bytes, code);
    if (!closure)
        return NULL;
    struct region region = {
        .kind = REGION_KIND_CALLBACK,
        .start = (uintptr_t)*code,
        .end = (uintptr_t)*code + 1,
        .mapped_stack = caller_stack(CALLER("ffi_closure_alloc"), WHOLE_STACK),
        .mapped_thread = thread_number(),
    };
    lock_acquire(LOCK_QUARANTINE);
    *live_entry(closure, NULL) = (struct callback){bytes < CLOSURE_BYTES ? NULL : closure, region};
    lock_release(LOCK_QUARANTINE);
    return closure;
}

static void free_closure(void *closure)
{
    stack_id stack = caller_stack(CALLER("ffi_closure_free"), WHOLE_STACK);
    struct callback *waiting = NULL;
    void *due = closure;
    lock_acquire(LOCK_QUARANTINE);
    struct callback *live = live_entry(closure, closure);
    if (closure && live->closure == closure) {
        waiting = &tables->released[tables->released_count++ % COUNT_OF(tables->released)];
        due = waiting->closure;
        *waiting = (struct callback){.region = live->region};
        waiting->region.released_stack = stack;
        waiting->region.released_thread = thread_number();
        live->closure = NULL;
    }
    void *code = waiting ? (void *)waiting->region.start : NULL;
    lock_release(LOCK_QUARANTINE);
    // libffi takes a lock of its own, under which it maps memory.
    if (waiting) {
        libffi.prepare(closure, libffi.signature, callbacks_report_call, &waiting->region, code);
        store_release(&waiting->closure, closure);
    }
    if (due)
        libffi.free(due);
}

static bool adopt(const struct link_map *library)
{
    struct symbols symbols = symbols_of(library);
    if (libffi.allocate)
        return libffi.allocate == symbols_address(&symbols, ALLOCATE);
    int (*describe)(void *, int, unsigned, void *, void *) =
        symbols_address(&symbols, "ffi_prep_cif");
    void *word = symbols_address(&symbols, "ffi_type_uint64");
    libffi.free = symbols_address(&symbols, FREE);
    libffi.prepare = symbols_address(&symbols, "ffi_prep_closure_loc");
    tables = tables ? tables : metadata_allocate(sizeof *tables);
    if (tables && describe && word && libffi.free && libffi.prepare &&
        describe(libffi.signature, FFI_DEFAULT_ABI, 0, word, NULL) == 0)
        libffi.allocate = symbols_address(&symbols, ALLOCATE);
    return libffi.allocate;
}

// NULL if the slot is yet to be bound, and there is more than one candidate.
static const struct link_map *provider(const struct link_map *module, void **slot, const char *name)
{
    const struct link_map *bound = link_map_holding(*slot), *found = NULL;
    if (bound != module)
        return bound;
    for (const struct link_map *each = link_map_first(); each; each = each->l_next) {
        if (module_symbol(each, name) && found)
            return NULL;
        found = module_symbol(each, name) ? each : found;
    }
    return found;
}

static bool needs_libffi(const struct link_map *module)
{
    const Elf64_Dyn *entry = module->l_ld;
    for (const char *name; (name = module_next_name(module, &entry, DT_NEEDED));) {
        if (matches_any_glob("libffi*", name))
            return true;
    }
    return false;
}

void callbacks_watch_module(const struct link_map *module)
{
    if (!needs_libffi(module))
        return;
    void **allocates = imports_find(module, ALLOCATE, 0).slot,
         **frees = imports_find(module, FREE, 0).slot;
    const struct link_map *library = allocates && frees ? provider(module, frees, FREE) : NULL;
    if (library && library == provider(module, allocates, ALLOCATE) && adopt(library)) {
        imports_redirect(allocates, allocate_closure);
        imports_redirect(frees, free_closure);
    }
}

void callbacks_forget_library(const struct module_record *unloaded, const struct slot *link_map)
{
    (void)link_map;
    if ((uintptr_t)libffi.allocate - unloaded->start >= unloaded->end - unloaded->start)
        return;
    libffi.allocate = NULL;
    for (size_t i = 0; i < COUNT_OF(tables->live); i++)
        tables->live[i].closure = NULL;
    for (size_t i = 0; i < COUNT_OF(tables->released); i++)
        tables->released[i].closure = NULL;
}
