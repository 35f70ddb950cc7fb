#include "heap/locking.h"

#include "base/os.h"
#include "base/proc_files.h"
#include "base/text.h"
#include "heap/limits.h"
#include "lookup/code.h"
#include "session/session.h"

#include <fcntl.h>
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

static struct {
    int flags;
    long result;
} walk;

// "START-END rwxp ..."
static void lock_programs_mapping(const char *line)
{
    uintptr_t start = text_take_number(&line, 16);
    line++;
    uintptr_t end = text_take_number(&line, 16);
    bool is_shadow = start - root.shadow_offset < root.shadowed_end / SHADOW_GRANULE;
    if (is_shadow || (line[1] == '-' && line[3] == '-') || end >> ADDRESS_BITS ||
        start == (uintptr_t)session || start == (uintptr_t)run_options ||
        metadata_begins_at(start) || code_with_copy_at(start))
        return;
    // The kernel may have joined it with the runtime's data, or with spans of the heap.
    if (in_runtime(start))
        start = round_up(root.runtime_end, root.page_bytes);
    for (uintptr_t next; start < end && !walk.result; start = next) {
        bool is_heap = span_at(start);
        for (next = start; next < end && is_heap == (span_at(next) != NULL);)
            next = smaller(round_down(next, GRANULE_BYTES) + GRANULE_BYTES, end);
        walk.result = is_heap ? 0 : lock(start, next - start, walk.flags);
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
    walk.flags = flags;
    walk.result = 0;
    if (flags & MCL_CURRENT) {
        if (!proc_visit_lines(AT_FDCWD, "/proc/thread-self/maps", lock_programs_mapping))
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
