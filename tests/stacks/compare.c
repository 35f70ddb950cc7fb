// Preloaded ahead of the runtime: compares the stack that it recorded for each block with the one
// that the compiler's own unwinder finds.
#include "abi.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

extern struct root redzone_root;
void *__libc_malloc(size_t size);

struct trace {
    uintptr_t frames[STACK_DEPTH];
    int count;
};

static unsigned long compared, differing, frames_seen;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *untyped)
{
    struct trace *trace = untyped;
    int was_interrupted;
    uintptr_t pc = _Unwind_GetIPInfo(context, &was_interrupted);
    if (pc)
        trace->frames[trace->count++] = pc + was_interrupted;
    return trace->count < STACK_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct trace recorded(uintptr_t block)
{
    const struct span_record *const *const *map = (void *)redzone_root.span_map;
    const struct span_record *span =
        map[block >> LEAF_SHIFT][block % (1UL << LEAF_SHIFT) >> GRANULE_SHIFT];
    const struct block_record *records = (void *)span->blocks;
    uint32_t id = records[(block - span->first_slot) / span->slot_bytes].allocated_stack;
    struct trace trace = {0};
    const struct stack_record *record = (void *)(redzone_root.depot + 8UL * id);
    const struct stack_record *outer = NULL;
    if (record->shared == MIXED_STACK) {
        outer = (void *)(redzone_root.depot + 8UL * record->parent);
        id = ((const struct mixed_stack *)(record + 1))->native_stack;
        record = (void *)(redzone_root.depot + 8UL * id);
    }
    for (int i = 0; i < record->count; i++)
        trace.frames[trace.count++] = ((const uint64_t *)(record + 1))[i] % (1UL << ADDRESS_BITS);
    for (int i = 1; outer && i < outer->count && trace.count < STACK_DEPTH; i++)
        trace.frames[trace.count++] = ((const uint64_t *)(outer + 1))[i] % (1UL << ADDRESS_BITS);
    return trace;
}

void *malloc(size_t size)
{
    static __thread __attribute__((tls_model("initial-exec"))) int is_comparing;
    void *block = __libc_malloc(size);
    if (!block || is_comparing)
        return block;
    is_comparing = 1;
    struct trace expected = {0}, found = recorded((uintptr_t)block);
    _Unwind_Backtrace(add_frame, &expected);
    int differs = 0;
    for (int i = 1; i < STACK_DEPTH; i++)  // Frame 0 is this function, at two different calls.
        differs |= expected.frames[i] != found.frames[i];
    __atomic_add_fetch(&compared, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&differing, differs, __ATOMIC_RELAXED);
    __atomic_add_fetch(&frames_seen, expected.count, __ATOMIC_RELAXED);
    is_comparing = 0;
    return block;
}

__attribute__((destructor)) static void report(void)
{
    FILE *file = fopen(getenv("TALLY"), "a");
    fprintf(file, "%lu %lu %lu\n", compared, differing, frames_seen);
    fclose(file);
}
