#include "base/lock.h"

#include "base/os.h"

#include <linux/futex.h>
#include <time.h>

static struct {
    _Alignas(64) void *owner;
    unsigned reentries;
    int has_sleepers;
} locks[LOCK_COUNT];

// Its address names a thread, and stays the same in a fork child.
static THREAD_LOCAL char self;

bool lock_try(enum lock_name name)
{
    void *owner = load_acquire(&locks[name].owner);
    if (owner == &self) {
        locks[name].reentries++;
        return true;
    }
    return !owner && replace_atomically(&locks[name].owner, &owner, &self);
}

// The owner may have a lower priority, or be reporting.
static void sleep_until_acquired(enum lock_name name)
{
    // A release wakes one thread, which then answers for the rest. The time limit is for when a
    // signal handler keeps it from that.
    for (;;) {
        store_release(&locks[name].has_sleepers, true);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (lock_try(name))
            return;
        os(futex, &locks[name].has_sleepers, FUTEX_WAIT_PRIVATE, true,
           &(struct timespec){.tv_sec = 1});
    }
}

bool lock_is_held(enum lock_name name)
{
    return load_acquire(&locks[name].owner) == &self;
}

static bool holds_any_from(int first)
{
    for (int name = first; name < LOCK_COUNT; name++) {
        if (lock_is_held(name))
            return true;
    }
    return false;
}

void lock_acquire(enum lock_name name)
{
    enum { SPINS = 400, YIELDS = 20 };
    ASSERT(lock_is_held(name) || !holds_any_from(name));
    for (unsigned attempt = 0; attempt < SPINS + YIELDS; attempt++) {
        if (lock_try(name))
            return;
        if (attempt >= SPINS)
            os(sched_yield, 0);
    }
    sleep_until_acquired(name);
}

void lock_release(enum lock_name name)
{
    ASSERT(lock_is_held(name));
    if (locks[name].reentries) {
        locks[name].reentries--;
        return;
    }
    __atomic_store_n(&locks[name].owner, NULL, __ATOMIC_SEQ_CST);
    if (unlikely(__atomic_load_n(&locks[name].has_sleepers, __ATOMIC_SEQ_CST))) {
        store_release(&locks[name].has_sleepers, false);
        os(futex, &locks[name].has_sleepers, FUTEX_WAKE_PRIVATE, 1);
    }
}

bool locks_are_held(void)
{
    return holds_any_from(0);
}

void locks_acquire_all(void)
{
    for (int name = 0; name < LOCK_COUNT; name++)
        lock_acquire(name);
}

void locks_release_all(void)
{
    for (int name = LOCK_COUNT - 1; name >= 0; name--)
        lock_release(name);
}
