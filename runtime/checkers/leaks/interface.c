// sanitizer/lsan_interface.h
#include "base/entry.h"
#include "checkers/leaks/check.h"
#include "checkers/leaks/roots.h"
#include "lookup/slots.h"
#include "session/session.h"

static THREAD_LOCAL unsigned disablings;

static void count_disablings(int change)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    disablings += change;
    thread->new_block_flags = disablings ? BLOCK_IS_NO_LEAK : 0;
    thread_leave(thread);
}

ENTRY(void, __lsan_disable, void)
{
    count_disablings(1);
}

ENTRY(void, __lsan_enable, void)
{
    count_disablings(disablings ? -1 : 0);
}

ENTRY(void, __lsan_ignore_object, uintptr_t address)
{
    struct slot slot = slot_at(address);
    if (block_is_live(slot))
        block_set_flag(slot.block, BLOCK_IS_NO_LEAK);
}

ENTRY(void, __lsan_register_root_region, uintptr_t start, size_t bytes)
{
    roots_add_region(start, bytes);
}

ENTRY(void, __lsan_unregister_root_region, uintptr_t start, size_t bytes)
{
    roots_remove_region(start, bytes);
}

ENTRY(int, __lsan_do_recoverable_leak_check, void)
{
    return leaks_check_now("__lsan_do_recoverable_leak_check");
}

// This takes the place of the check at exit.
ENTRY(void, __lsan_do_leak_check, void)
{
    leaks_check_now("__lsan_do_leak_check");
    options.leaks = LEAKS_OFF;
}
