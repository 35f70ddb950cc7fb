#include "lookup/shadow.h"

#include "base/os.h"

#include <sys/mman.h>

bool shadow_is_kept, shadow_is_read;

void shadow_clear(uintptr_t start, size_t bytes)
{
    uintptr_t first = (uintptr_t)shadow_of(start), end = (uintptr_t)shadow_of(start + bytes);
    uintptr_t first_page = round_up(first, root.page_bytes),
              end_page = round_down(end, root.page_bytes);
    if (first_page + 4 * root.page_bytes > end_page ||
        os(madvise, first_page, end_page - first_page, MADV_DONTNEED) < 0)
        first_page = end_page = end;
    // Reading first spares a page that was never written.
    if (!is_filled(first, first_page - first, 0))
        fill(first, first_page - first, 0);
    if (!is_filled(end_page, end - end_page, 0))
        fill(end_page, end - end_page, 0);
}

uintptr_t shadow_first_forbidden(uintptr_t start, size_t bytes)
{
    if (!bytes || start >= root.shadowed_end)
        return 0;
    uintptr_t end = start + smaller(bytes, root.shadowed_end - start), at = start;
    while (at < end) {
        uintptr_t stride = 8 * SHADOW_GRANULE;
        if (!*(loose_word *)shadow_of(at))
            at = round_down(at, SHADOW_GRANULE) + stride;
        else if (!*shadow_of(at))
            at = round_down(at, SHADOW_GRANULE) + SHADOW_GRANULE;
        else if (shadow_forbids(at++))
            return at - 1;
    }
    return 0;
}

bool shadow_allows_large(uintptr_t start, size_t bytes)
{
    // Past this, the size may be a wild one, and its end have no shadow.
    if (bytes > 64 * KB)
        return !shadow_first_forbidden(start, bytes);
    uintptr_t first = (uintptr_t)shadow_of(start), last = (uintptr_t)shadow_of(start + bytes - 1);
    return is_filled(first, last - first, 0) && !shadow_forbids(start + bytes - 1);
}
