// A blocking call becomes a series of timed ones. A thread whose first has run out says what it
// awaits, under LOCK_GRAPHS. Its list of locks cannot change until it takes that back, so a cycle
// among such threads is no accident of timing.
#include "checkers/locks/waits.h"

#include "base/lock.h"
#include "base/real.h"
#include "checkers/locks/checks.h"
#include "stacks/callers.h"

#include <errno.h>
#include <time.h>

// Each wait is twice as long as the last, because a writer that gives up loses its turn.
enum { FIRST_WAIT_MS = 200, LONGEST_WAIT_MS = 3600 * 1000 };

DECLARE_REAL(pthread_mutex_timedlock);
DECLARE_REAL(pthread_rwlock_timedrdlock);
DECLARE_REAL(pthread_rwlock_timedwrlock);
DECLARE_REAL(pthread_spin_trylock);
DECLARE_REAL(clock_gettime);

// Not through the symbol table, where a test may have put a clock of its own.
static int64_t now_ms(void)
{
    struct timespec now;
    REAL(clock_gettime)(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int wait_until(int64_t end_ms, void *lock, enum lock_kind kind, void **joined)
{
    struct timespec end = {end_ms / 1000, end_ms % 1000 * 1000000};
    switch (kind) {
    case LOCK_KIND_MUTEX:
        return REAL(pthread_mutex_timedlock)(lock, &end);
    case LOCK_KIND_READ:
        return REAL(pthread_rwlock_timedrdlock)(lock, &end);
    case LOCK_KIND_WRITE:
        return REAL(pthread_rwlock_timedwrlock)(lock, &end);
    case LOCK_KIND_THREAD:
        return pthread_timedjoin_np((pthread_t)lock, joined, &end);
    case LOCK_KIND_SPIN:
        while (now_ms() < end_ms) {
            if (REAL(pthread_spin_trylock)(lock) == 0)
                return 0;
        }
    }
    return ETIMEDOUT;
}

void waits_begin(struct holder *holder, void *lock, enum lock_kind kind)
{
    struct lock_use awaited = {(uintptr_t)lock, whole_stack_here(), kind};
    lock_acquire(LOCK_GRAPHS);
    holder->awaited = awaited;
    lock_release(LOCK_GRAPHS);
}

void waits_end(void *holder)
{
    struct lock_use *awaited = &((struct holder *)holder)->awaited;
    if (!awaited->lock)
        return;
    lock_acquire(LOCK_GRAPHS);
    awaited->lock = 0;
    lock_release(LOCK_GRAPHS);
}

// Whether `waiter` cannot go on before `other` does. `*hold` is NULL if it is joining that thread.
static bool is_blocked_by(const struct holder *waiter, struct holder *other,
                          const struct hold **hold)
{
    struct lock_use awaited = waiter->awaited;
    *hold = NULL;
    if (awaited.kind == LOCK_KIND_THREAD)
        return other->state == HOLDER_RUNS && other->handle == awaited.lock;
    *hold = hold_find(other, (void *)awaited.lock);
    return *hold && hold_is_real(*hold) &&
           (awaited.kind != LOCK_KIND_READ || (*hold)->of.kind != LOCK_KIND_READ);
}

// Follows who blocks whom, breadth first. Returns `self` if that leads back to it, a thread that is
// gone if it leads to one, and else NULL. From there, `blocks` leads back to `self`.
static struct holder *find_dead_end(struct holder *self)
{
    static uint32_t search;
    search++;
    struct holder *last_queued = self;
    self->next_to_visit = NULL;
    for (struct holder *waiter = self; waiter; waiter = waiter->next_to_visit) {
        FOR_EACH_HOLDER (other) {
            bool is_gone = load_acquire(&other->state) == HOLDER_IS_GONE;
            const struct hold *hold;
            if (other->visited == search || !(other->awaited.lock || is_gone) ||
                !is_blocked_by(waiter, other, &hold))
                continue;
            other->visited = search;
            other->blocks = waiter;
            other->blocks_with = hold;
            if (other == self || is_gone)
                return other;
            other->next_to_visit = NULL;
            last_queued = last_queued->next_to_visit = other;
        }
    }
    return NULL;
}

static struct lock_step step_of(const struct holder *holder, bool blocks_another)
{
    struct lock_step step = {.wanted = holder->awaited,
                             .thread = holder->thread,
                             .thread_is_gone = holder->state == HOLDER_IS_GONE};
    if (blocks_another && holder->blocks_with)
        step.held = hold_as_use(holder->blocks_with);
    return step;
}

static void report_dead_end(const char *call, struct holder *self, struct holder *end)
{
    static struct lock_step steps[MOST_LOCK_STEPS];
    struct holder *last = end == self ? self->blocks : end;
    size_t count = 1;
    for (const struct holder *each = last; each != self; each = each->blocks)
        count++;
    steps[0] = step_of(self, end == self);
    for (size_t at = count; --at; last = last->blocks) {
        if (at < MOST_LOCK_STEPS)
            steps[at] = step_of(last, true);
    }
    // The join may be a library's, but then the lock is not.
    stack_id blamed = steps->held.stack ? steps->held.stack : steps->wanted.stack;
    locks_report(MISUSE_WAIT_CYCLE, call, blamed, steps, count);
}

static int wait_and_watch(const char *call, struct holder *holder, void *lock, enum lock_kind kind,
                          void **joined)
{
    waits_begin(holder, lock, kind);
    for (int64_t ms = 2 * FIRST_WAIT_MS;; ms = smaller(2 * ms, LONGEST_WAIT_MS)) {
        int result = wait_until(now_ms() + ms, lock, kind, joined);
        if (result != ETIMEDOUT)
            return result;
        lock_acquire(LOCK_GRAPHS);
        struct holder *end = find_dead_end(holder);
        if (end && end->end_is_excused)
            locks_report_left_behind(end);
        if (end)
            report_dead_end(call, holder, end);
        lock_release(LOCK_GRAPHS);
    }
}

int waits_await(const char *call, void *lock, enum lock_kind kind, void **joined)
{
    int result = wait_until(now_ms() + FIRST_WAIT_MS, lock, kind, joined);
    if (result != ETIMEDOUT)
        return result;
    struct holder *holder = this_holder;
    pthread_cleanup_push(waits_end, holder);  // a join can be cancelled
    result = wait_and_watch(call, holder, lock, kind, joined);
    pthread_cleanup_pop(true);
    return result;
}
