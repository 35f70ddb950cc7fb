#include "heap/heap.h"

#include "base/os.h"
#include "heap/backend.h"
#include "heap/guarded.h"
#include "heap/huge.h"
#include "heap/light.h"
#include "heap/policy.h"
#include "session/report.h"
#include "stacks/modules.h"

#include <sys/mman.h>

#define LARGEST_BLOCK (((size_t)1 << (64 - OFFSET_BITS)) - 1)

// Moving a large block for each small step would take quadratic time. After this many in a row it
// is given room to spare, and resized in place.
enum { CREEPING_STEPS = 8, CREEPING_LEAST_BYTES = 64 * KB };

INLINE void scribble_new(struct slot slot, uintptr_t start, size_t bytes)
{
    // A guarded block's pages are all there anyway.
    fill(start, slot.span->kind == SPAN_KIND_GUARDED ? bytes : smaller(bytes, SCRIBBLE_LIMIT),
         NEW_BYTE);
}

static NOINLINE uintptr_t take_large_or_guarded(struct thread *thread, stack_id stack,
                                                const struct request *request, size_t room,
                                                enum outcome *outcome)
{
    size_t alignment = larger(request->alignment, MALLOC_ALIGNMENT);
    size_t guarded_alignment = larger(request->alignment, options.align);
    if (room > LARGEST_BLOCK || alignment > LARGEST_BLOCK)
        return 0;
    bool chosen = *outcome == OUTCOME_GUARDED;
    if (chosen && guarded_data_bytes(room, guarded_alignment) <= LARGEST_SLOT) {
        uintptr_t start = guarded_take(thread, stack, room, guarded_alignment, outcome);
        if (start)
            return start;
    }
    if (*outcome != OUTCOME_GUARDED && light_slot_bytes(room, alignment) <= LARGEST_SLOT)
        return light_take(thread, room, alignment);
    return huge_take(thread, room, chosen ? guarded_alignment : alignment, request->zeroed,
                     outcome);
}

// `room` is the size, or more for a block that is expected to grow.
INLINE void *allocate(struct thread *thread, stack_id stack, struct request request, size_t room)
{
    enum outcome outcome = OUTCOME_NOT_CHOSEN;
    bool chosen = policy_chooses(thread, stack, request.size);
    uintptr_t start;
    if (likely(!chosen && (room | request.alignment) < LARGEST_SLOT / 4)) {
        start = light_take(thread, room, request.alignment);
    } else {
        struct request copy = request;
        enum outcome result = chosen ? OUTCOME_GUARDED : OUTCOME_NOT_CHOSEN;
        start = take_large_or_guarded(thread, stack, &copy, room, &result);
        outcome = result;
    }
    if (unlikely(!start))
        return NULL;

    struct slot slot = slot_of(start);
    struct block_record *block = slot.block;
    bool is_zero = block->state == BLOCK_STATE_UNUSED && slot.span->kind != SPAN_KIND_GUARDED;
    block->extent = request.size << OFFSET_BITS | (start - slot.address);
    block->allocated_stack = stack;
    block->allocated_thread = thread->number;
    block->family = request.family;
    block->flags = 0;
    block->alignment_shift = request.family != FAMILY_MALLOC && request.alignment
                                 ? __builtin_ctzl(request.alignment)
                                 : 0;
    redzones_write(zones_of(slot));
    if (!request.zeroed)
        scribble_new(slot, start, request.size);
    else if (!is_zero || request.size <= root.page_bytes)  // a neighbour may have run into it
        fill(start, request.size, 0);
    store_release(&block->state, BLOCK_STATE_LIVE);
    thread->counters->outcomes[outcome]++;
    return (void *)start;
}

void *heap_allocate(struct thread *thread, stack_id stack, const struct request *request)
{
    return allocate(thread, stack, *request, request->size);
}

void *heap_allocate_plain(struct thread *thread, stack_id stack, size_t size, enum family family)
{
    return allocate(thread, stack, (struct request){.size = size, .family = family}, size);
}

static COLD void report_release(enum trigger trigger, stack_id stack, uintptr_t address,
                                const struct request *believed)
{
    struct slot slot = slot_at(address);
    struct event *event = report_begin(trigger, depot_call_name(stack), address);
    event->family = believed->family;
    event->size = believed->size;
    event->alignment = believed->alignment;
    report_send(NULL, slot.span ? slot.block->allocated_stack : 0);
}

static COLD void undo_flags(struct slot slot)
{
    if (slot.block->flags & BLOCK_IS_LINK_MAP)
        module_unloaded(block_start(slot));
    if (slot.block->flags & BLOCK_WAS_REPROTECTED) {
        uintptr_t first = round_down(slot.address, root.page_bytes);
        size_t bytes = round_up(slot_data_end(slot), root.page_bytes) - first;
        os(mprotect, first, bytes, PROT_READ | PROT_WRITE);
        // What the program did to the pages may have wiped the patterns on them.
        redzones_write(zones_of(slot));
    }
}

// Takes the block for this thread alone, once its release has been found in order or excused.
INLINE bool claim(struct slot slot, stack_id stack, uintptr_t address, struct request believed)
{
    uint8_t live = BLOCK_STATE_LIVE;
    if (unlikely(!slot.span || block_start(slot) != address ||
                 !replace_atomically(&slot.block->state, &live, BLOCK_STATE_CHANGING))) {
        struct request copy = believed;
        report_release(TRIGGER_INVALID_RELEASE, stack, address, &copy);
        return false;
    }
    const struct block_record *block = slot.block;
    if (unlikely(block->family != believed.family ||
                 (believed.size != SIZE_UNKNOWN && believed.size != block_size(slot)) ||
                 block->alignment_shift !=
                     (believed.alignment ? __builtin_ctzl(believed.alignment) : 0))) {
        struct request copy = believed;
        report_release(TRIGGER_MISMATCHED_RELEASE, stack, address, &copy);
    }
    if (unlikely(block->flags & (BLOCK_IS_LINK_MAP | BLOCK_WAS_REPROTECTED)))
        undo_flags(slot);
    if (unlikely(!redzones_are_whole(zones_of(slot)))) {
        patterns_report_damage(slot, false, depot_call_name(stack));
        redzones_write(zones_of(slot));
    }
    return true;
}

INLINE void retire(struct thread *thread, stack_id stack, struct slot slot)
{
    slot.block->freed_stack = stack;
    slot.block->freed_thread = thread->number;
    if (likely(slot.span->kind == SPAN_KIND_LIGHT))
        light_retire(thread, slot, zones_of(slot));
    else if (slot.span->kind == SPAN_KIND_GUARDED)
        guarded_retire(thread, slot);
    else
        huge_retire(thread, slot);
}

void heap_release(struct thread *thread, stack_id stack, void *pointer, enum family family,
                  size_t size, size_t alignment)
{
    struct slot slot = slot_at((uintptr_t)pointer);
    if (likely(claim(slot, stack, (uintptr_t)pointer,
                     (struct request){size, alignment, family, false})))
        retire(thread, stack, slot);
}

// Pages that the program never touched stay free in the copy too.
static void copy_sparsely(uintptr_t to, uintptr_t from, size_t bytes)
{
    for (size_t done = 0, part; done < bytes; done += part) {
        part = smaller(bytes - done, done ? 4 * KB : SCRIBBLE_LIMIT);
        if (!is_filled(from + done, part, 0) || !is_filled(to + done, part, 0))
            REAL(memcpy)((void *)(to + done), (void *)(from + done), part);
    }
}

static void resize_in_place(struct thread *thread, stack_id stack, struct slot slot, size_t size)
{
    uintptr_t start = block_start(slot);
    size_t old_size = block_size(slot);
    slot.block->extent = size << OFFSET_BITS | (start - slot.address);
    slot.block->allocated_stack = stack;
    slot.block->allocated_thread = thread->number;
    if (size > old_size)
        scribble_new(slot, start + old_size, size - old_size);
    redzones_write(zones_of(slot));
    store_release(&slot.block->state, BLOCK_STATE_LIVE);
}

void *heap_resize(struct thread *thread, stack_id stack, void *pointer, size_t size)
{
    uintptr_t address = (uintptr_t)pointer;
    struct slot slot = slot_at(address);
    if (!claim(slot, stack, address, (struct request){.size = SIZE_UNKNOWN}))
        return heap_allocate_plain(thread, stack, size, FAMILY_MALLOC);

    size_t old_size = block_size(slot), kept = smaller(size, old_size), room = size;
    unsigned steps = 0;
    if (kept >= CREEPING_LEAST_BYTES && larger(size, old_size) - kept < kept / 8)
        steps = smaller(slot.block->flags / BLOCK_REGROWTH + 1, CREEPING_STEPS);
    if (steps == CREEPING_STEPS) {
        size_t capacity = slot_data_end(slot) - address;
        if (size + 64 <= capacity && size >= capacity / 2) {
            resize_in_place(thread, stack, slot, size);
            return pointer;
        }
        room += size / 4;
    }

    void *moved = allocate(thread, stack, (struct request){.size = size}, room);
    if (!moved) {
        store_release(&slot.block->state, BLOCK_STATE_LIVE);
        return NULL;
    }
    if (steps)
        slot_of((uintptr_t)moved).block->flags = steps * BLOCK_REGROWTH;
    if (kept > LARGEST_SLOT)
        copy_sparsely((uintptr_t)moved, address, kept);
    else
        REAL(memcpy)(moved, pointer, kept);
    retire(thread, stack, slot);
    return moved;
}

size_t heap_block_size(void *pointer)
{
    struct slot slot = slot_at((uintptr_t)pointer);
    if (slot.span && slot.block->state == BLOCK_STATE_LIVE &&
        block_start(slot) == (uintptr_t)pointer)
        return block_size(slot);
    if (slot.span) {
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
    if (slot.span->kind == SPAN_KIND_GUARDED)
        return backend->open(page, root.page_bytes);
    return os(mprotect, page, root.page_bytes, PROT_READ | PROT_WRITE) == 0;
}
