// As a callback's object dies, it is given another closure to put on that list: one that has waited
// long enough, or at first a new one. LOCK_QUARANTINE covers those that wait.
#include "checkers/python/cffi.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "checkers/unmapped/callbacks.h"
#include "stacks/callers.h"
#include "stacks/python/interpreter.h"

#include <sys/mman.h>

enum { OBJECT_DATA = 24, OBJECT_CLOSURE = 40, CLOSURE_BYTES = 64 };

// libffi's ffi_cif, and the end of its ffi_closure.
struct signature {
    uint32_t abi, argument_count;
    const void *argument_types, *result_type;
    uint32_t stack_bytes, flags;
};

struct target {
    struct signature *signature;
    void *function, *data;
};

static struct waiting {
    uintptr_t closure;
    struct signature signature;  // The real one may die with the callback.
    struct region region;
} * waiting;

static const struct module_record *cffi;
static uintptr_t spare_closures;
static void (*cffis_dealloc)(uintptr_t object);

// The trampoline before it has three words or four, by libffi's version. 0 if it is not prepared.
static size_t target_offset(uintptr_t closure)
{
    for (size_t offset = 4 * sizeof closure; offset >= 3 * sizeof closure;
         offset -= sizeof closure) {
        if ((uintptr_t)((struct target *)(closure + offset))->function - cffi->start <
            cffi->end - cffi->start)
            return offset;
    }
    return 0;
}

static uintptr_t exchange(uintptr_t closure, size_t offset, struct region region)
{
    static const size_t WORD_TYPE[3] = {8, 8 | 11 << 16};  // size; alignment and FFI_TYPE_UINT64
    static size_t released;
    struct target *target = (struct target *)(closure + offset);
    lock_acquire(LOCK_QUARANTINE);
    size_t number = released++ % CALLBACKS_HELD;
    struct waiting *entry = &waiting[number];
    uintptr_t due = entry->closure ? entry->closure : spare_closures + number * CLOSURE_BYTES;
    *(struct target *)(due + offset) = *target;
    *entry = (struct waiting){closure, *target->signature, region};
    entry->signature.argument_count = 0;
    entry->signature.result_type = WORD_TYPE;
    *target = (struct target){&entry->signature, callbacks_report_call, &entry->region};
    lock_release(LOCK_QUARANTINE);
    return due;
}

static void dealloc(uintptr_t object)
{
    // The type also serves ffi.new_handle.
    uintptr_t closure = field_of(object, OBJECT_CLOSURE);
    size_t offset = closure == field_of(object, OBJECT_DATA) ? target_offset(closure) : 0;
    if (offset) {
        struct slot slot = slot_at(object);
        struct region region = {
            .kind = REGION_KIND_CALLBACK,
            .start = closure,
            .end = closure + 1,
            .mapped_stack = slot.span ? slot.block->allocated_stack : 0,
            .mapped_thread = slot.span ? slot.block->allocated_thread : 0,
            .released_stack = caller_stack(CALLER(""), WHOLE_STACK),
            .released_thread = thread_number(),
        };
        *(uintptr_t *)field_at(object, OBJECT_CLOSURE) = exchange(closure, offset, region);
    }
    cffis_dealloc(object);
}

static uintptr_t find_type(const struct segments *segments)
{
    FOR_EACH_SEGMENT (each, *segments) {
        uintptr_t start = cffi->bias + each->p_vaddr;
        size_t bytes = each->p_type == PT_LOAD && each->p_flags & PF_W ? each->p_filesz : 0;
        for (uintptr_t type = round_up(start, 8); type < start + bytes; type += 8) {
            uintptr_t name = field_of(type, TYPE_NAME);
            if (name - cffi->start < cffi->end - cffi->start && os_can_read(name) &&
                matches_any_glob("_cffi_backend.*CDataOwnGC", (const char *)name))
                return type;
        }
    }
    return 0;
}

void cffi_notice_module(const struct module_record *module, const struct segments *segments)
{
    if (cffi || !python.record.is_readable ||
        !matches_any_glob("_cffi_backend.*", base_name(module->path)))
        return;
    cffi = module;
    uintptr_t type = find_type(segments);
    waiting = metadata_allocate(CALLBACKS_HELD * sizeof *waiting);
    spare_closures =
        os_map((size_t)CALLBACKS_HELD * CLOSURE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, 0);
    if (type && waiting && spare_closures) {
        void **slot = (void **)field_at(type, TYPE_DEALLOC);
        cffis_dealloc = *slot;
        store_release(slot, dealloc);
    }
}
