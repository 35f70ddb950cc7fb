#include "heap/allocate.h"
#include "heap/release.h"

// Moving a large block for each small step would take quadratic time. So once a thread has copied
// this much that way, a block that makes several such steps in a row is given room to spare and
// resized in place. Its guard is then no longer at its end.
enum { CREEPING_STEPS = 3, CREEPING_LEAST_BYTES = 64 * KB, CREEPING_ALLOWANCE = GB };

// The program keeps the block that it was taken from.
static void give_back(struct slot slot)
{
    store_release(&slot.block->state, BLOCK_STATE_LIVE);
    if (heap_is_observed)
        observers_tell_allocated(block_start(slot), block_size(slot));
}

static void resize_in_place(struct thread *thread, stack_id stack, struct slot slot, size_t size)
{
    uintptr_t start = block_start(slot);
    size_t old_size = block_size(slot);
    slot.block->extent = size << OFFSET_BITS | (start - slot.address);
    slot.block->allocated_stack = stack;
    slot.block->allocated_thread = thread->number;
    if (size > old_size)
        scribble_new(start + old_size, size - old_size);
    redzones_write(zones_of(slot));
    if (shadow_is_kept) {
        uintptr_t changed = round_down(start + smaller(size, old_size), SHADOW_GRANULE);
        shadow_fill(changed, round_up(start + larger(size, old_size), SHADOW_GRANULE) - changed,
                    POISON_HEAP);
        shadow_allow(changed, start + size - changed);
    }
    give_back(slot);
}

void *heap_resize(struct thread *thread, struct caller caller, void *pointer, size_t size)
{
    uintptr_t address = (uintptr_t)pointer;
    struct slot slot = slot_at(address);
    if (!claim(slot, caller.call, address, (struct request){.size = SIZE_UNKNOWN}))
        return heap_allocate_plain(thread, caller, size, FAMILY_MALLOC);

    stack_id stack = depot_capture(&thread->recent_stacks, caller, policy_light_stacks());
    struct request request = {.size = size};
    size_t old_size = block_size(slot), kept = smaller(size, old_size);
    unsigned steps = 0;
    if (kept >= CREEPING_LEAST_BYTES && larger(size, old_size) - kept < kept / 8)
        steps = smaller(slot.block->flags / BLOCK_REGROWTH + 1, CREEPING_STEPS);
    if (steps == CREEPING_STEPS && (heap_of(thread)->bytes_crept += kept) > CREEPING_ALLOWANCE) {
        size_t capacity = slot_data_end(slot) - address;
        if (size + 64 <= capacity && size >= capacity / 2) {
            resize_in_place(thread, stack, slot, size);
            return pointer;
        }
        request.room_to_grow = size / 4;
    }

    void *moved = allocate(thread, caller, stack, request);
    if (!moved) {
        give_back(slot);
        return NULL;
    }
    if (steps)
        slot_of((uintptr_t)moved).block->flags |= steps * BLOCK_REGROWTH;
    if (kept > 4 * SCRIBBLE_LIMIT)
        copy_sparsely((uintptr_t)moved, address, kept);
    else
        REAL(memcpy)(moved, pointer, kept);
    if (stack_length_for(slot) != policy_light_stacks())
        stack = depot_capture(&thread->recent_stacks, caller, WHOLE_STACK);
    retire(thread, stack, slot);
    return moved;
}
