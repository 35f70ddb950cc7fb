// What programs call by hand from the sanitizers' public headers.
#include "base/entry.h"
#include "base/symbols.h"
#include "checkers/shadow/accesses.h"
#include "heap/observers.h"
#include "lookup/shadow.h"
#include "lookup/slots.h"
#include "reporting/verdict.h"
#include "session/own_reporter.h"

#include <stdio.h>
#include <string.h>

// A partial granule goes by the poison after it. At the end of a block, it would pass for the end
// of a container's elements.
static void claim_partial_granule(uintptr_t address)
{
    int8_t *value = shadow_of(address);
    if (*value > 0 && (uint8_t)value[1] == POISON_HEAP)
        value[1] = (int8_t)POISON_BY_PROGRAM;
}

// Shadow can only say how many of a granule's first bytes are addressable. So at the edges, these
// two poison less, and unpoison more, than they are asked to.
ENTRY(void, __asan_poison_memory_region, uintptr_t start, size_t bytes)
{
    uintptr_t end = start + bytes, last = round_down(end, SHADOW_GRANULE);
    if (!bytes)
        return;
    if (end > last && shadow_forbids(end))
        last += SHADOW_GRANULE;
    uintptr_t first = round_up(start, SHADOW_GRANULE);
    if (first > last)
        return;
    if (start < first && !shadow_forbids(start))
        *shadow_of(start) = (int8_t)(start % SHADOW_GRANULE);
    shadow_fill(first, last - first, POISON_BY_PROGRAM);
    claim_partial_granule(start);
}

ENTRY(void, __asan_unpoison_memory_region, uintptr_t start, size_t bytes)
{
    uintptr_t first = round_down(start, SHADOW_GRANULE), end = start + bytes;
    if (!bytes)
        return;
    bool is_poisoned_to_end = shadow_forbids(end - 1);
    shadow_allow(first, (is_poisoned_to_end ? end : round_down(end, SHADOW_GRANULE)) - first);
    if (is_poisoned_to_end)
        claim_partial_granule(end - 1);
}

// A freed block that has lost its pages needs no poison, but counts as poisoned.
ENTRY(uintptr_t, __asan_region_is_poisoned, uintptr_t start, size_t bytes)
{
    size_t room = heap_room_at((const void *)start);
    uintptr_t first = shadow_first_forbidden(start, smaller(bytes, room));
    return first || bytes <= room ? first : start + room;
}

ENTRY(int, __asan_address_is_poisoned, uintptr_t address)
{
    return redzone__asan_region_is_poisoned(address, 1) != 0;
}

ENTRY(void, __asan_get_shadow_mapping, size_t *scale, size_t *offset)
{
    *scale = shift_of(SHADOW_GRANULE);
    *offset = ARCH_SHADOW_OFFSET;
}

ENTRY(void, __asan_report_error, void *pc, void *fp, void *sp, uintptr_t address, int is_write,
      size_t bytes)
{
    (void)pc, (void)fp, (void)sp;
    report_poison(NULL, is_write ? ACCESS_WRITE : ACCESS_READ, address, bytes);
}

ENTRY(void, __sanitizer_set_death_callback, void (*callback)(void))
{
    report_before_stopping = callback;
}
ENTRY_ALIAS(__asan_set_death_callback, __sanitizer_set_death_callback);

ENTRY(void, __sanitizer_set_report_fd, uintptr_t fd)
{
    own_reporter_text_fd = (int)fd;
}

ENTRY(int, __sanitizer_install_malloc_and_free_hooks, void (*allocated)(uintptr_t, size_t),
      void (*released)(uintptr_t))
{
    return allocated && released ? observers_add(allocated, released) : 0;
}

ENTRY(int, __sanitizer_acquire_crash_state, void)
{
    static bool is_taken;
    return !__atomic_exchange_n(&is_taken, true, __ATOMIC_RELAXED);
}

ENTRY(int, __sanitizer_get_module_and_offset_for_pc, const void *pc, char *path, size_t room,
      uintptr_t *offset)
{
    const struct link_map *module = link_map_holding(pc);
    if (module && path && room)
        snprintf(path, room, "%s", module_path(module));
    if (module && offset)
        *offset = (uintptr_t)pc - module->l_addr;
    return module != NULL;
}

ENTRY(uintptr_t, __sanitizer_get_allocated_begin, uintptr_t address)
{
    size_t room = heap_room_at((const void *)address);
    return room && room != SIZE_MAX ? block_start(slot_of(address)) : 0;
}

ENTRY(int, __sanitizer_get_ownership, uintptr_t address)
{
    return live_block((const void *)address).span != NULL;
}

ENTRY(size_t, __sanitizer_get_allocated_size, uintptr_t address)
{
    return redzone__sanitizer_get_ownership(address) ? block_size(slot_of(address)) : 0;
}
ENTRY_ALIAS(__sanitizer_get_allocated_size_fast, __sanitizer_get_allocated_size);

ENTRY(size_t, __sanitizer_get_estimated_allocated_size, size_t bytes)
{
    return bytes;
}

ENTRY(size_t, __sanitizer_get_current_allocated_bytes, void)
{
    size_t bytes = 0;
    FOR_EACH_SLOT (slot)
        bytes += slot.block->state == BLOCK_STATE_LIVE ? block_size(slot) : 0;
    return bytes;
}

#define UNALIGNED(bits)                                                            \
    ENTRY(uint##bits##_t, __sanitizer_unaligned_load##bits, const void *from)      \
    {                                                                              \
        uint##bits##_t value;                                                      \
        memcpy(&value, from, sizeof value);                                        \
        return value;                                                              \
    }                                                                              \
    ENTRY(void, __sanitizer_unaligned_store##bits, void *to, uint##bits##_t value) \
    {                                                                              \
        memcpy(to, &value, sizeof value);                                          \
    }

UNALIGNED(16)
UNALIGNED(32)
UNALIGNED(64)
