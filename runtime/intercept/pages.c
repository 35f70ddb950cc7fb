#include "intercept/pages.h"

#include "base/os.h"
#include "base/real.h"
#include "checkers/inserted/loading.h"
#include "checkers/unmapped/regions.h"
#include "heap/backend.h"
#include "heap/limits.h"

#include <errno.h>
#include <sys/mman.h>

// Its patterns are no longer to be trusted, and its pages are reset when it is freed.
static void note_reprotected(struct slot slot)
{
    if (block_is_live(slot))
        block_set_flag(slot.block, BLOCK_WAS_REPROTECTED);
}

DECLARE_REAL(mprotect);
int pages_protect(void *address, size_t bytes, int protection)
{
    note_reprotected(slot_at((uintptr_t)address));
    inserted_leave_pages((uintptr_t)address, bytes);
    regions_vacate((uintptr_t)address, bytes);
    int saved_errno = errno, result = REAL(mprotect)(address, bytes, protection);
    // A probe of vacant addresses fails in the same way as a split at the limit on mappings.
    if (result && errno == ENOMEM && os(msync, address, bytes, MS_ASYNC) == 0 &&
        limits_give_way_to_program()) {
        errno = saved_errno;
        result = REAL(mprotect)(address, bytes, protection);
    }
    return result;
}

DECLARE_REAL(madvise);
int pages_advise(void *address, size_t bytes, int advice)
{
    regions_vacate((uintptr_t)address, bytes);
    struct slot slot = slot_at((uintptr_t)address);
    bool drops_pages = advice == MADV_DONTNEED || advice == MADV_FREE;
    if (!block_is_live(slot))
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

INTERCEPTOR(int, mprotect, void *address, size_t bytes, int protection)
{
    return pages_protect(address, bytes, protection);
}

INTERCEPTOR(int, madvise, void *address, size_t bytes, int advice)
{
    return pages_advise(address, bytes, advice);
}
