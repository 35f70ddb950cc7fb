#include "heap/release.h"

#include "base/hooks.h"
#include "base/os.h"
#include "heap/backend.h"
#include "reporting/report.h"
#include "session/asan_options.h"
#include "stacks/modules.h"

#include <sys/mman.h>

void report_release(enum trigger trigger, const char *call, uintptr_t address, enum family family,
                    size_t size, size_t alignment)
{
    if (trigger == TRIGGER_MISMATCHED_RELEASE && slot_of(address).block->family != family &&
        !asan_switches.alloc_dealloc_mismatch)
        return;
    struct event *event = report_begin(trigger, call, address);
    event->size = size;
    event->facts.release = (struct release_facts){.alignment = alignment, .family = family};
    report_send(NULL, 0);
}

void settle_unusual_block(uintptr_t address, const char *call)
{
    struct slot slot = slot_of(address);
    if (slot.block->flags & BLOCK_IS_WATCHED) {
        const struct module_record *module = module_unloaded(address);
        if (module && this_thread)
            CALL_HOOKS(module_is_unloaded, module, &slot);
        CALL_HOOKS(watched_block_is_freed, call, address, block_size(slot));
    }
    if (slot.block->flags & BLOCK_WAS_REPROTECTED) {
        uintptr_t first = round_down(slot.address, root.page_bytes);
        size_t bytes = round_up(slot_data_end(slot), root.page_bytes) - first;
        os(mprotect, first, bytes, PROT_READ | PROT_WRITE);
        os(madvise, first, bytes, MADV_DOFORK);
        os(madvise, first, bytes, MADV_KEEPONFORK);
    } else if (!redzones_are_whole(zones_of(slot))) {
        patterns_report_damage(slot, call);
    }
}

INLINE void release(struct thread *thread, struct caller caller, uintptr_t address,
                    struct request believed)
{
    // These arrive while the stack is being captured.
    struct slot slot = slot_at(address);
    __builtin_prefetch(slot.block, 1);
    __builtin_prefetch((void *)(address - 1), 1);
    __builtin_prefetch((void *)address, 1);
    stack_id stack = depot_capture(&thread->recent_stacks, caller, stack_length_for(slot));
    if (likely(claim(slot, caller.call, address, believed)))
        retire(thread, stack, slot);
}

void heap_release(struct thread *thread, struct caller caller, void *pointer,
                  const struct request *believed)
{
    release(thread, caller, (uintptr_t)pointer, *believed);
}

void heap_release_plain(struct thread *thread, struct caller caller, void *pointer)
{
    release(thread, caller, (uintptr_t)pointer, (struct request){.size = SIZE_UNKNOWN});
}

size_t heap_block_size(void *pointer)
{
    struct slot slot = live_block(pointer);
    if (slot.span)
        return block_size(slot);
    if (span_at((uintptr_t)pointer)) {
        report_begin(TRIGGER_RANGE, "malloc_usable_size", (uintptr_t)pointer);
        report_send(NULL, 0);
    }
    return 0;
}

bool heap_open_scratch_page(uintptr_t address)
{
    struct slot slot = slot_at(address);
    uintptr_t page = round_down(address, root.page_bytes);
    if (!slot.span)
        return false;
    block_set_flag(slot.block, BLOCK_WAS_EXCUSED);
    add_atomically(&session->scratch_pages, 1);
    bool is_open = slot.span->kind == SPAN_KIND_GUARDED
                       ? backend->open(page, root.page_bytes)
                       : os(mprotect, page, root.page_bytes, PROT_READ | PROT_WRITE) == 0;
    // Inserted checks still see what comes here. The last word ends a string that runs away.
    if (is_open && options.inserts_checks)
        fill(page, root.page_bytes - sizeof(wchar_t), REDZONE_BYTE);
    return is_open;
}
