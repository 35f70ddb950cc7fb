#include "heap/locking.h"

#include "base/os.h"
#include "heap/backend.h"
#include "heap/limits.h"
#include "inserted/code.h"
#include "session/session.h"

#include <sys/mman.h>
#include <sys/resource.h>

bool locking_has_begun;

static int future_flags;  // 0 unless new memory is locked
static int locking_pid;   // A fork child inherits no locks.

static long lock(uintptr_t start, size_t bytes, int flags)
{
    // A range with no access is locked even though it cannot be filled, so ask for that apart.
    long result = os(mlock2, start, bytes, MLOCK_ONFAULT);
    if (result == 0 && !(flags & MCL_ONFAULT))
        os(mlock, start, bytes);
    return result;
}

static bool locks_new_memory(void)
{
    return unlikely(future_flags) && locking_pid == os_getpid();
}

bool locking_admit(uintptr_t start, size_t bytes)
{
    return !locks_new_memory() || lock(start, bytes, future_flags) == 0;
}

size_t locking_limit(void)
{
    size_t limit = locks_new_memory() ? os_limit(RLIMIT_MEMLOCK) : SIZE_MAX;
    if (limit > 64 * GB)
        return SIZE_MAX;
    // A privileged process may exceed it.
    uintptr_t probe = os_map(limit + root.page_bytes, PROT_NONE, MAP_NORESERVE);
    bool is_exempt = probe && lock(probe, limit + root.page_bytes, MCL_ONFAULT) == 0;
    if (probe)
        os(munmap, probe, limit + root.page_bytes);
    return is_exempt ? SIZE_MAX : limit;
}

struct walk {
    int flags;
    long result;
};

static void lock_programs_mapping(const struct mapping *mapping, void *context)
{
    struct walk *walk = context;
    bool is_shadow = mapping->start - root.shadow_offset < root.shadowed_end / SHADOW_GRANULE;
    bool is_inaccessible = mapping->permissions[0] == '-' && mapping->permissions[2] == '-';
    if (is_shadow || is_inaccessible || mapping->end >> ADDRESS_BITS || in_runtime(mapping->start) ||
        mapping->start == (uintptr_t)session || metadata_begins_at(mapping->start) ||
        code_with_copy_at(mapping->start))
        return;
    // The kernel may have joined it with spans of the heap.
    for (uintptr_t at = mapping->start, end; at < mapping->end && !walk->result; at = end) {
        bool is_heap = span_at(at);
        for (end = at; end < mapping->end && is_heap == (span_at(end) != NULL);)
            end = smaller(round_down(end, GRANULE_BYTES) + GRANULE_BYTES, mapping->end);
        walk->result = is_heap ? 0 : lock(at, end - at, walk->flags);
    }
}

static long lock_heap(int flags)
{
    long result = 0;
    FOR_EACH_SPAN (span) {
        if (span->kind == SPAN_KIND_LIGHT && !result)
            result = lock(span->first_slot, span->slots_carved * span->slot_bytes, flags);
    }
    FOR_EACH_SLOT (slot) {
        if (slot.span->kind != SPAN_KIND_LIGHT && slot.block->state == BLOCK_STATE_LIVE && !result)
            result = lock(slot.address, slot.span->data_bytes, flags);
    }
    return result;
}

long locking_begin(int flags)
{
    struct walk walk = {flags, 0};
    if (flags & MCL_CURRENT) {
        if (!os_each_mapping(lock_programs_mapping, &walk))
            walk.result = os(mlockall, MCL_CURRENT | MCL_ONFAULT);
        walk.result = walk.result ? walk.result : lock_heap(flags);
    }
    if (!walk.result && flags & MCL_FUTURE)
        walk.result = os(mlockall, flags & ~MCL_CURRENT);
    if (walk.result) {
        os(munlockall, 0);
        locking_end();
        return walk.result;
    }
    locking_has_begun = true;
    locking_pid = os_getpid();
    future_flags = flags & MCL_FUTURE ? flags : 0;
    os_maps_are_locked = future_flags;
    limits_notice();
    return 0;
}

void locking_end(void)
{
    future_flags = 0;
    os_maps_are_locked = false;
    limits_notice();
}
