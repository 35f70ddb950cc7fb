#include "stacks/python/objects.h"

#include "base/symbols.h"
#include "lookup/foreign.h"
#include "lookup/slots.h"

// Most candidates are plain data, and a load that faults costs microseconds.
INLINE bool could_be_type(uintptr_t address)
{
    if (in_python(address) || in_runtime(address))
        return true;
    if (address < MB || address >> ADDRESS_BITS)
        return false;
    struct slot slot = slot_at(address);
    if (!slot.span)
        return foreign_live_bytes(address) >= LAYOUT(TYPE_BYTES) ||
               link_map_holding((void *)address);
    return slot.block->state == BLOCK_STATE_LIVE && address + LAYOUT(TYPE_BYTES) <= block_end(slot);
}

INLINE bool is_type(uintptr_t address)
{
    uintptr_t metatype = could_be_type(address) ? field_of(address, OBJECT_TYPE) : 0;
    return metatype == python.type_type ||
           (could_be_type(metatype) && field_of(metatype, TYPE_FLAGS) & TYPE_IS_METATYPE &&
            field_of(metatype, OBJECT_TYPE) == python.type_type);
}

uintptr_t dying_object_in(uintptr_t start, size_t size)
{
    uintptr_t end = start + smaller(size, 3 * PREFIX_BYTES);
    for (uintptr_t object = start; field_at(object, OBJECT_TYPE) + sizeof object <= end;
         object += PREFIX_BYTES) {
        if (!references_of(object) && is_type(field_of(object, OBJECT_TYPE)))
            return object;
    }
    return 0;
}

static size_t prefix_of(uintptr_t object)
{
    uintptr_t flags = flags_of_type_of(object);
    bool has_links = flags & TYPE_IS_COLLECTED && !python.record.is_free_threaded;
    return (size_t)PREFIX_BYTES * (has_links + !!(flags & TYPE_HAS_MANAGED_PARTS));
}

uintptr_t object_in(uintptr_t start, size_t size)
{
    uintptr_t end = start + smaller(size, 3 * PREFIX_BYTES);
    for (uintptr_t object = start; field_at(object, OBJECT_TYPE) + sizeof object <= end;
         object += PREFIX_BYTES) {
        if (is_type(field_of(object, OBJECT_TYPE)) && prefix_of(object) == object - start)
            return object;
    }
    return 0;
}

bool object_is_lasting(uintptr_t object)
{
    uintptr_t flags = flags_of_type_of(object);
    bool is_deferred =
        python.record.is_free_threaded && safe_load_byte(object + OBJECT_BITS) & OBJECT_IS_DEFERRED;
    return is_deferred || references_of(object) >= IMMORTAL_REFERENCES ||
           flags & TYPE_IS_METATYPE || field_of(object, OBJECT_TYPE) == python.module_type ||
           (flags & TYPE_IS_STRING && field_of(object, STRING_STATE) & STRING_IS_INTERNED);
}

uintptr_t address_in_integer(uintptr_t start, size_t size)
{
    if (field_at(start, INTEGER_DIGITS) + sizeof start > start + size ||
        field_of(start, OBJECT_LENGTH) != (size_t)2 << LAYOUT(DIGIT_COUNT_SHIFT) ||
        object_in(start, size) != start || !(flags_of_type_of(start) & TYPE_IS_INTEGER))
        return 0;
    uint64_t digits = field_of(start, INTEGER_DIGITS);
    return (uint32_t)digits | digits >> 32 << DIGIT_BITS;
}

bool is_weak_reference_type(uintptr_t word)
{
    bool may_be_subclass = (span_at(word) || foreign_at(word)) && could_be_type(word);
    if (may_be_subclass)
        return field_of(word, TYPE_BASE) == python.weak_types[0];
    return word == python.weak_types[0] || word == python.weak_types[1] ||
           word == python.weak_types[2];
}
