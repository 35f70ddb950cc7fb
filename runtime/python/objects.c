#include "python/objects.h"

#include "base/symbols.h"

enum {
    // The collector's links, and a managed dictionary's pointers, each take this before an object.
    PREFIX_BYTES = 16,
    LONGEST_TYPE_NAME = 200,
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
        return link_map_holding((void *)address);
    return slot.block->state == BLOCK_STATE_LIVE &&
           address + LAYOUT(TYPE_BYTES) <= block_start(slot) + block_size(slot);
}

INLINE bool is_type(uintptr_t address)
{
    uintptr_t metatype = could_be_type(address) ? safe_load(address + OBJECT_TYPE) : 0;
    return metatype == python.type_type ||
           (could_be_type(metatype) && safe_load(metatype + TYPE_FLAGS) & TYPE_IS_METATYPE &&
            safe_load(metatype + OBJECT_TYPE) == python.type_type);
}

uintptr_t type_of_dying_object(struct slot slot)
{
    uintptr_t start = block_start(slot);
    uintptr_t end = start + smaller(block_size(slot), 3 * PREFIX_BYTES);
    for (uintptr_t object = start; object + OBJECT_TYPE + sizeof object <= end;
         object += PREFIX_BYTES) {
        uintptr_t references = safe_load(object), type = safe_load(object + OBJECT_TYPE);
        if (!references && is_type(type))
            return type;
    }
    return 0;
}

static copy_id copy_name(uintptr_t name)
{
    size_t length = 0;
    while (length < LONGEST_TYPE_NAME && safe_load_byte(name + length))
        length++;
    return archive_copy(name, length, 1);
}

copy_id type_name_copy(uintptr_t type)
{
    return ARCHIVED(type_key(type), copy_name(safe_load(type + TYPE_NAME)));
}
