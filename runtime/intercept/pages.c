// The program may protect, lock or drop the pages of its own blocks.
#include "base/os.h"
#include "base/real.h"
#include "heap/backend.h"
#include "heap/span.h"
#include "inserted/loading.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

// Its patterns are no longer to be trusted, and its pages are reset when it is freed.
static void note_reprotected(struct slot slot)
{
    if (slot.span && slot.block->state == BLOCK_STATE_LIVE)
        block_set_flag(slot.block, BLOCK_WAS_REPROTECTED);
}

DECLARE_REAL(mprotect);
INTERCEPTOR(int, mprotect, void *address, size_t bytes, int protection)
{
    note_reprotected(slot_at((uintptr_t)address));
    inserted_leave_pages((uintptr_t)address, bytes);
    return REAL(mprotect)(address, bytes, protection);
}

DECLARE_REAL(madvise);
INTERCEPTOR(int, madvise, void *address, size_t bytes, int advice)
{
    struct slot slot = slot_at((uintptr_t)address);
    bool drops_pages = advice == MADV_DONTNEED || advice == MADV_FREE;
    if (!slot.span || slot.block->state != BLOCK_STATE_LIVE)
        return REAL(madvise)(address, bytes, advice);
    bool stays_inside = (uintptr_t)address >= block_start(slot) &&
                        round_up(bytes, root.page_bytes) <= heap_room_at(address);
    if ((drops_pages && !stays_inside) || advice == MADV_DONTFORK || advice == MADV_WIPEONFORK)
        note_reprotected(slot);
    if (slot.span->kind != SPAN_KIND_GUARDED)
        return REAL(madvise)(address, bytes, advice);
    // A guarded page that is missing counts as forbidden, so it must not go missing later.
    int result = REAL(madvise)(address, bytes, drops_pages ? MADV_DONTNEED : advice);
    if (result == 0 && drops_pages && (uintptr_t)address < slot_data_end(slot))
        userfault_refill((uintptr_t)address,
                         smaller(bytes, slot_data_end(slot) - (uintptr_t)address));
    return result;
}

// Locking everything would fill the runtime's reserves, and count them against the limit on locked
// memory. So pages are locked as they are touched, and the guarded heap not at all.
DECLARE_REAL(mlockall);
INTERCEPTOR(int, mlockall, int flags)
{
    if (!spans_first() || flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) ||
        !(flags & ~MCL_ONFAULT))
        return REAL(mlockall)(flags);
    int saved_errno = errno, result = REAL(mlockall)(MCL_CURRENT | MCL_ONFAULT);
    if (result == 0) {
        REAL(mlockall)(flags | MCL_ONFAULT);
    } else if (errno == ENOMEM) {
        errno = saved_errno;
        return 0;
    }
    FOR_EACH_SPAN (span) {
        if (span->kind == SPAN_KIND_GUARDED)
            os(munlock, span->mapping, span->mapping_bytes);
    }
    return result;
}
