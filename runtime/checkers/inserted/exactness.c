#include "checkers/inserted/exactness.h"

#include "base/lock.h"
#include "base/os.h"
#include "checkers/inserted/patching.h"
#include "session/session.h"

long exact_checks_left;
struct text_range copy_of_libc;

static bool is_exact;

static void set_exact(bool wanted)
{
    uint64_t mask = os_block_signals();
    lock_acquire(LOCK_REPORT);
    FOR_EACH_CODE(code)
    {
        if (wanted != is_exact && code->area)
            patching_set_exact(code, wanted);
        if (code->area && code->is_patched && in_libc(code->text))
            copy_of_libc = (struct text_range){code->area, code->prepared.area_bytes};
    }
    is_exact = wanted;
    exact_checks_left = wanted ? EXACT_CHECKS : 0;
    lock_release(LOCK_REPORT);
    os_restore_signals(mask);
}

void exactness_begin(uintptr_t writer)
{
    static uintptr_t writers[1024];
    uintptr_t *known = &writers[hash_combine(0, writer) % COUNT_OF(writers)];
    if (options.inserts_checks && *known != writer) {
        *known = writer;
        set_exact(true);
    }
}

void exactness_end(void)
{
    session->has_overwritten_patterns = true;
    set_exact(false);
}
