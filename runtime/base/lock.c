#include "base/lock.h"

#include "base/os.h"

#include <time.h>

static struct {
    _Alignas(64) void *owner;
    unsigned reentries;
} locks[LOCK_COUNT];

// Its address names a thread, and stays the same in a fork child.
static THREAD_LOCAL char self;

static void back_off(unsigned attempt)
{
    enum { SPINS = 400, YIELDS = 20, SHORT_SLEEPS = 100 };
    if (attempt < SPINS)
        return;
    if (attempt < SPINS + YIELDS) {
        os(sched_yield, 0);
        return;
    }
    // Sleep, because the owner may have a lower priority, or be reporting.
    struct timespec pause = {.tv_nsec = attempt < SPINS + YIELDS + SHORT_SLEEPS ? 20000 : 2000000};
    os(nanosleep, &pause);
}

bool lock_try(enum lock_name name)
{
    void *owner = load_acquire(&locks[name].owner);
    if (owner == &self) {
        locks[name].reentries++;
        return true;
    }
    return !owner && replace_atomically(&locks[name].owner, &owner, &self);
}

void lock_acquire(enum lock_name name)
{
    for (unsigned attempt = 0; !lock_try(name); attempt++)
        back_off(attempt);
}

void lock_release(enum lock_name name)
{
    if (locks[name].reentries)
        locks[name].reentries--;
    else
        store_release(&locks[name].owner, NULL);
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
