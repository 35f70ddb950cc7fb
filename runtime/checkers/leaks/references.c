#include "checkers/leaks/references.h"

#include "session/session.h"

// One object's entry may push out another's.
static struct taken {
    uintptr_t object;
    stack_id allocated, taken;
} taken[1 << 16];

bool references_are_checked(void)
{
    return python.record.is_readable && options.leaks != LEAKS_OFF &&
           (extensions.has_mine || options.leaks == LEAKS_ALL) && python_is_usable();
}

uintptr_t object_of(struct slot slot)
{
    bool may_be_one = traits_of(slot.block->allocated_stack) & SITE_TRAIT_OBJECTS;
    return may_be_one ? object_in(block_start(slot), block_size(slot)) : 0;
}

size_t surplus_of(uintptr_t object, size_t pointers)
{
    size_t references = larger(references_of(object), 1);
    return references > pointers && !object_is_lasting(object) ? references - pointers : 0;
}

// Its lists join the prefixes of objects, and a reference points at the object itself.
bool is_link_of_collector(uintptr_t address, struct slot target)
{
    return !python.record.is_free_threaded &&
           object_of(target) == (address & ~COLLECTOR_FLAGS) + PREFIX_BYTES;
}

bool is_in_weak_reference(uintptr_t at)
{
    uintptr_t object = at - python.extra_bytes - WEAK_REFERENCE_TARGET;
    if (at % root.page_bytes == 0 || !is_weak_reference_type(field_of(object, OBJECT_TYPE)))
        return false;
    struct slot holder = block_pointed_at(at);
    return holder.span && object_of(holder) == object;
}

static struct taken *entry_for(uintptr_t object)
{
    return &taken[hash_combine(0, object) % COUNT_OF(taken)];
}

void references_note_taken(uintptr_t object, stack_id stack)
{
    struct slot slot = slot_at(object);
    *entry_for(object) = (struct taken){object, slot.span ? slot.block->allocated_stack : 0, stack};
}

stack_id references_taken_at(struct slot slot, uintptr_t object)
{
    const struct taken *entry = entry_for(object);
    bool is_same = !entry->allocated || entry->allocated == slot.block->allocated_stack;
    return entry->object == object && is_same ? entry->taken : 0;
}

bool surplus_may_be_mine(struct slot slot, uintptr_t object)
{
    return traits_of(slot.block->allocated_stack) &
               (SITE_TRAIT_MAKER_MAY_BE_MINE | SITE_TRAIT_MAY_BE_MINE) ||
           references_taken_at(slot, object);
}
