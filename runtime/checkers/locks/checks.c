#include "checkers/locks/checks.h"

#include "base/os.h"
#include "base/real.h"
#include "reporting/misuse.h"
#include "stacks/callers.h"

DECLARE_REAL(pthread_spin_trylock);
DECLARE_REAL(pthread_spin_unlock);

void locks_report(enum misuse misuse, const char *call, stack_id blamed,
                  const struct lock_step *steps, size_t count)
{
    uint64_t history = 0;
    for (size_t i = 0; i < smaller(count, MOST_LOCK_STEPS); i++)
        history =
            hash_combine(history, steps[i].held.stack + ((uint64_t)steps[i].wanted.stack << 32));
    misuse_report(&(struct misuse_facts){misuse, call, steps->held.lock, blamed, thread_number(),
                                         steps, count, history});
}

static void report_hold(enum misuse misuse, const char *call, stack_id blamed,
                        const struct holder *holder, const struct hold *hold)
{
    struct lock_step step = {.held = hold_as_use(hold),
                             .thread = holder->thread,
                             .thread_is_gone = holder->state == HOLDER_IS_GONE};
    locks_report(misuse, call, blamed, &step, 1);
}

static bool is_free(void *lock, enum lock_kind kind)
{
    if (kind == LOCK_KIND_MUTEX)
        return !MUTEX_FIELD(lock, __lock);
    if (kind != LOCK_KIND_SPIN)
        return !lock_owner(lock, kind) && !lock_readers(lock);
    // The value of a free spin lock depends on the processor.
    return REAL(pthread_spin_trylock)(lock) == 0 && REAL(pthread_spin_unlock)(lock) == 0;
}

struct found_hold {
    struct holder *holder;
    struct hold *hold;
    unsigned threads;  // that have the lock
};

static struct found_hold find_anywhere(const void *lock)
{
    struct found_hold found = {0};
    FOR_EACH_HOLDER (holder) {
        struct hold *hold = hold_find(holder, lock);
        if (hold && hold_is_real(hold))
            found = (struct found_hold){holder, hold, found.threads + 1};
    }
    return found;
}

static void check_release_of_held(const char *call, void *lock, enum lock_kind kind, stack_id stack)
{
    int owner = lock_owner(lock, kind);
    if (owner && owner == os_gettid())
        return;
    struct found_hold found = find_anywhere(lock);
    // This thread may be a reader that went untracked.
    if (found.hold && found.hold->of.kind == LOCK_KIND_READ && found.threads < lock_readers(lock))
        return;
    // After a fork, the owner is a thread of the parent.
    bool is_anothers =
        found.hold ? !found.hold->is_inherited : owner && os(tgkill, os_getpid(), owner, 0) == 0;
    if (is_anothers && !is_on_fiber((uintptr_t)__builtin_frame_address(0))) {
        struct lock_step step = {.held = {(uintptr_t)lock, 0, kind}};
        if (found.hold)
            report_hold(MISUSE_UNLOCK_NOT_HELD, call, stack, found.holder, found.hold);
        else
            locks_report(MISUSE_UNLOCK_NOT_HELD, call, stack, &step, 1);
    }
    if (found.hold)
        hold_revoke(found.hold, lock);
}

bool locks_check_release(const char *call, void *lock, enum lock_kind kind, stack_id stack)
{
    if (kind == LOCK_KIND_MUTEX && !mutex_is_plain(lock))
        return true;
    if (!is_free(lock, kind)) {
        if (stack)
            check_release_of_held(call, lock, kind, stack);
        return true;
    }
    if (stack)
        locks_report(MISUSE_UNLOCK_NOT_HELD, call, stack,
                     &(struct lock_step){.held = {(uintptr_t)lock, 0, kind}}, 1);
    else
        misuse_leave_out();
    return !stack;
}

void locks_report_refusal(const char *call, void *lock, enum lock_kind kind, stack_id stack)
{
    const struct hold *hold = hold_find(this_holder, lock);
    struct lock_step step = {.held = {(uintptr_t)lock, hold ? hold->stack : 0, LOCK_KIND_WRITE},
                             .wanted = {(uintptr_t)lock, stack, kind},
                             .thread = thread_number()};
    locks_report(MISUSE_REFUSED_RELOCK, call, stack, &step, 1);
}

// A fork child may do away with the locks that it was born with.
static bool is_wrong_to_end(const struct hold *hold)
{
    return hold_is_real(hold) && !hold->is_inherited;
}

void locks_check_destroy(const char *call, void *lock, enum lock_kind kind)
{
    if (is_free(lock, kind))
        return;
    struct found_hold found = find_anywhere(lock);
    if (!found.hold)
        return;
    bool owner_died = found.holder->state == HOLDER_IS_GONE;
    if (owner_died && found.holder->end_is_excused)
        locks_report_left_behind(found.holder);
    if (is_wrong_to_end(found.hold) && !owner_died)
        report_hold(MISUSE_DESTROY_HELD, call, whole_stack_here(), found.holder, found.hold);
    hold_revoke(found.hold, lock);
}

void locks_check_free(const char *call, uintptr_t start, size_t bytes)
{
    FOR_EACH_HOLDER (holder) {
        FOR_EACH_HOLD (hold, holder) {
            struct hold copy = *hold;
            if ((uintptr_t)copy.of.lock - start >= bytes)
                continue;
            // The allocator has the thread, so there is no capturing its stack.
            if (is_wrong_to_end(&copy) && holder->state == HOLDER_RUNS)
                report_hold(MISUSE_FREE_HELD, call, copy.stack, holder, &copy);
            hold_revoke(hold, copy.of.lock);
        }
    }
}

static bool is_detached(void)
{
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_DETACHED;
}

void locks_report_left_behind(struct holder *holder)
{
    holder->end_is_excused = false;
    FOR_EACH_HOLD (hold, holder) {
        if (hold->of.lock && !hold->is_inherited && hold_find(holder, hold->of.lock) == hold)
            report_hold(MISUSE_EXIT_HOLDING, NULL, hold->stack, holder, hold);
    }
}

void locks_check_thread_exit(struct holder *holder)
{
    bool holds_any = false;
    FOR_EACH_HOLD (hold, holder) {
        if (!hold_is_real(hold) || lock_is_robust(hold->of.lock, hold->of.kind) ||
            is_on_fiber(hold->frame))
            hold->of.lock = NULL;
        holds_any |= hold->of.lock != NULL;
    }
    // A service thread may keep a lock on purpose, so that nothing starts while the process ends.
    holder->end_is_excused = holds_any && is_detached();
    if (!holder->end_is_excused)
        locks_report_left_behind(holder);
}
