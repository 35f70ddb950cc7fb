#include "checkers/python/objects.h"

#include "base/symbols.h"
#include "checkers/python/tombstones.h"
#include "lookup/slots.h"

enum {
    // The collector's links, and a managed dictionary's pointers, each take this before an object.
    PREFIX_BYTES = 16,
};

// Most candidates are plain data, and a load that faults costs microseconds.
INLINE bool could_be_type(uintptr_t address)
{
    if (in_python(address) || in_runtime(address))
        return true;
    if (address < MB || address >> ADDRESS_BITS)
        return false;
    struct slot slot = slot_at(address);
    if (!slot.span)
        return tombstones_live_bytes(address) >= LAYOUT(TYPE_BYTES) ||
               link_map_holding((void *)address);
    return slot.block->state == BLOCK_STATE_LIVE &&
           address + LAYOUT(TYPE_BYTES) <= block_start(slot) + block_size(slot);
}

INLINE bool is_type(uintptr_t address)
{
    uintptr_t metatype = could_be_type(address) ? field_of(address, OBJECT_TYPE) : 0;
    return metatype == python.type_type ||
           (could_be_type(metatype) && field_of(metatype, TYPE_FLAGS) & TYPE_IS_METATYPE &&
            field_of(metatype, OBJECT_TYPE) == python.type_type);
}

INLINE bool has_references(uintptr_t object)
{
    if (likely(!python.record.is_free_threaded))
        return safe_load(object);
    return (uint32_t)safe_load(object + OBJECT_LOCAL_REFERENCES) ||
           safe_load(object + OBJECT_SHARED_REFERENCES) >> SHARED_REFERENCES_SHIFT;
}

uintptr_t dying_object_in(uintptr_t start, size_t size)
{
    uintptr_t end = start + smaller(size, 3 * PREFIX_BYTES);
    for (uintptr_t object = start; field_at(object, OBJECT_TYPE) + sizeof object <= end;
         object += PREFIX_BYTES) {
        if (!has_references(object) && is_type(field_of(object, OBJECT_TYPE)))
            return object;
    }
    return 0;
}
