#include "heap/allocate.h"

#include "heap/guarded.h"
#include "heap/huge.h"
#include "heap/limits.h"

#define LARGEST_BLOCK (((size_t)1 << (64 - OFFSET_BITS)) - 1)

static struct placement take(struct thread *thread, stack_id stack, const struct request *request,
                             enum outcome *outcome)
{
    size_t room = request->size + request->room_to_grow;
    size_t alignment = larger(request->alignment, MALLOC_ALIGNMENT);
    size_t guarded_alignment = larger(request->alignment, options.align);
    struct placement place = {0};
    bool is_chosen = *outcome == OUTCOME_GUARDED;
    if (is_chosen && guarded_data_bytes(room, guarded_alignment) <= LARGEST_SLOT)
        place = guarded_take(thread, stack, room, guarded_alignment, outcome);
    else if (!is_chosen && policy_moves_large_blocks && room >= LEAST_MOVED_BLOCK &&
             guarded_data_bytes(room, alignment) <= LARGEST_SLOT)
        place = guarded_take(thread, stack, room, alignment, &(enum outcome){0});
    if (place.slot.block)
        return place;
    if (*outcome != OUTCOME_GUARDED && light_slot_bytes(room, alignment) <= LARGEST_SLOT)
        return light_take(thread, room, alignment);
    return placement_at(
        huge_take(room, is_chosen ? guarded_alignment : alignment, request->zeroed, outcome));
}

// So that inserted checks see as far as the guard pages, or a page each way.
static void fill_slack(struct placement place, size_t size)
{
    size_t front = smaller(place.start - place.slot.address, root.page_bytes);
    size_t rear = smaller(slot_data_end(place.slot) - place.start - size, root.page_bytes);
    fill(place.start - front, front, REDZONE_BYTE);
    fill(place.start + size, rear, REDZONE_BYTE);
}

void *allocate_large_or_guarded(struct thread *thread, struct caller caller, stack_id stack,
                                const struct request *request, bool is_chosen)
{
    enum outcome outcome = is_chosen ? OUTCOME_GUARDED : OUTCOME_NOT_CHOSEN;
    struct placement place = {0};
    if (request->size <= LARGEST_BLOCK && request->alignment <= LARGEST_BLOCK) {
        place = take(thread, stack, request, &outcome);
        // Unless nothing that we hold could make up for it.
        if (!place.slot.block && request->size < 64 * GB && limits_give_way(thread))
            place = take(thread, stack, request, &outcome);
    }
    if (!place.slot.block && options.stops_when_memory_is_refused)
        session_fail("an allocation was refused, and ASAN_OPTIONS has allocator_may_return_null=0");
    if (!place.slot.block)
        return NULL;
    if (policy_light_stacks() != WHOLE_STACK)
        stack = depot_capture(&thread->recent_stacks, caller, WHOLE_STACK);
    if (options.inserts_checks && place.slot.span->kind != SPAN_KIND_LIGHT)
        fill_slack(place, request->size);
    return hand_out(thread, stack, *request, place, outcome);
}

void *heap_allocate(struct thread *thread, struct caller caller, const struct request *request)
{
    return allocate(thread, caller,
                    depot_capture(&thread->recent_stacks, caller, policy_light_stacks()), *request);
}

void *heap_allocate_plain(struct thread *thread, struct caller caller, size_t size,
                          enum family family)
{
    return allocate(thread, caller,
                    depot_capture(&thread->recent_stacks, caller, policy_light_stacks()),
                    (struct request){.size = size, .family = family});
}
