// The pthread and C11 lock calls. C++'s are made of the former.
//
// Each entry point passes other people's calls straight on, and jumps to a checked_ function for
// the rest, so that the first kind saves no register.
#include "base/glibc.h"
#include "checkers/hostile/schedule.h"
#include "checkers/locks/checks.h"
#include "checkers/locks/orders.h"
#include "checkers/locks/waits.h"
#include "intercept/checks.h"
#include "stacks/callers.h"

#include <errno.h>
#include <threads.h>

#define UNPACK(...) __VA_ARGS__
#define CALL_REAL(name, parameters, arguments) ((int(*) parameters)REAL_ADDRESS(name)) arguments

// The body follows the macro. It runs unless `is_settled`.
#define LOCK_CALL(name, parameters, arguments, is_settled)    \
    DECLARE_REAL(name);                                       \
    static NOINLINE int checked_##name parameters;            \
    INTERCEPTOR(int, name, UNPACK parameters)                 \
    {                                                         \
        if (likely(real_##name && (is_settled)))              \
            return ((int(*) parameters)real_##name)arguments; \
        return checked_##name arguments;                      \
    }                                                         \
    static int checked_##name parameters

#define IS_IGNORED caller_is_ignored(RETURN_ADDRESS)

static NOINLINE void watch_block(const char *call, void *lock)
{
    struct slot slot = slot_at((uintptr_t)lock);
    check_range(call, ACCESS_WRITE, lock, sizeof(int));
    if (block_is_live(slot) && !(slot.block->flags & BLOCK_IS_WATCHED))
        block_set_flag(slot.block, BLOCK_IS_WATCHED);
}

// The caller's stack, or 0 if this acquisition goes untracked.
INLINE stack_id before_acquiring(struct caller caller, void *lock, enum lock_kind kind)
{
    schedule_point(caller.frame[1]);
    stack_id stack = candidate_stack(caller);
    if (unlikely(!stack || !holder_here()))
        return 0;
    // A lock with a serial of its own has been here before. Freed memory reads as a shared one.
    if (unlikely(lock_may_be_shared(lock, kind) || !*lock_spare_word(lock, kind)))
        watch_block(caller.call, lock);
    return stack;
}

// `could_hang` is false for a call that gives up, as that one cannot be part of a deadlock.
INLINE int after_acquiring(const char *call, void *lock, enum lock_kind kind, stack_id stack,
                           bool could_hang, int result)
{
    if (unlikely(!stack || (result && result != EOWNERDEAD)))
        return result;
    struct holder *holder = this_holder;
    struct lock_identity taken = lock_identify(lock, kind);
    if (could_hang && holder->used)
        orders_note(call, holder, taken);
    hold_add(holder, taken, stack);
    return result;
}

static NOINLINE int acquire_busy_lock(const char *call, void *lock, enum lock_kind kind,
                                      stack_id stack)
{
    int result = waits_await(call, lock, kind, NULL);
    if (result == EDEADLK && kind != LOCK_KIND_MUTEX)
        locks_report_refusal(call, lock, kind, stack);
    return result;
}

static int as_c11_result(int error)
{
    return error ? thrd_error : thrd_success;
}

#define ATTEMPT(name, kind, parameters, arguments)                      \
    LOCK_CALL(name, parameters, arguments, IS_IGNORED)                  \
    {                                                                   \
        stack_id stack = before_acquiring(CALLER(#name), lock, kind);   \
        return after_acquiring(#name, lock, kind, stack, false,         \
                               CALL_REAL(name, parameters, arguments)); \
    }
#define TRY(name, kind) ATTEMPT(name, kind, (void *lock), (lock))
#define TIMED(name, kind) ATTEMPT(name, kind, (void *lock, const void *end), (lock, end))
#define CLOCKED(name, kind) \
    ATTEMPT(name, kind, (void *lock, clockid_t clock, const void *end), (lock, clock, end))

// glibc's trylock leaves such a mutex taken when it answers ENOTRECOVERABLE.
INLINE bool is_robust(void *lock, enum lock_kind kind)
{
    enum { ROBUST = 16 };
    return kind == LOCK_KIND_MUTEX && ((pthread_mutex_t *)lock)->__data.__kind & ROBUST;
}

// `attempt` is the pthread call that does not wait, and `convert` turns its answer into `name`'s.
#define ACQUIRE(name, kind, attempt, convert)                                    \
    LOCK_CALL(name, (void *lock), (lock), IS_IGNORED)                            \
    {                                                                            \
        stack_id stack = before_acquiring(CALLER(#name), lock, kind);            \
        if (unlikely(!stack))                                                    \
            return REAL(name)(lock);                                             \
        int result = is_surely_free(lock, kind) ? REAL(pthread_mutex_lock)(lock) \
                     : is_robust(lock, kind)    ? EBUSY                          \
                                                : REAL(attempt)(lock);              \
        if (unlikely(result == EBUSY))                                           \
            result = acquire_busy_lock(#name, lock, kind, stack);                \
        return convert(after_acquiring(#name, lock, kind, stack, true, result)); \
    }

// Where there is one thread, glibc's lock does without the atomic instruction of its trylock.
INLINE bool is_surely_free(void *lock, enum lock_kind kind)
{
    return kind == LOCK_KIND_MUTEX && glibc_has_one_thread() && !MUTEX_FIELD(lock, __lock);
}

// clang-format off
TRY(pthread_mutex_trylock, LOCK_KIND_MUTEX)
TIMED(pthread_mutex_timedlock, LOCK_KIND_MUTEX)
CLOCKED(pthread_mutex_clocklock, LOCK_KIND_MUTEX)
ACQUIRE(pthread_mutex_lock, LOCK_KIND_MUTEX, pthread_mutex_trylock, )
TRY(mtx_trylock, LOCK_KIND_MUTEX)
TIMED(mtx_timedlock, LOCK_KIND_MUTEX)
ACQUIRE(mtx_lock, LOCK_KIND_MUTEX, pthread_mutex_trylock, as_c11_result)
TRY(pthread_rwlock_tryrdlock, LOCK_KIND_READ)
TIMED(pthread_rwlock_timedrdlock, LOCK_KIND_READ)
CLOCKED(pthread_rwlock_clockrdlock, LOCK_KIND_READ)
ACQUIRE(pthread_rwlock_rdlock, LOCK_KIND_READ, pthread_rwlock_tryrdlock, )
TRY(pthread_rwlock_trywrlock, LOCK_KIND_WRITE)
TIMED(pthread_rwlock_timedwrlock, LOCK_KIND_WRITE)
CLOCKED(pthread_rwlock_clockwrlock, LOCK_KIND_WRITE)
ACQUIRE(pthread_rwlock_wrlock, LOCK_KIND_WRITE, pthread_rwlock_trywrlock, )
TRY(pthread_spin_trylock, LOCK_KIND_SPIN)
ACQUIRE(pthread_spin_lock, LOCK_KIND_SPIN, pthread_spin_trylock, )
// clang-format on

// The list comes first: after a tail call, the user's unlock seems to come from other code.
INLINE bool release_is_settled(uintptr_t pc, void *lock, enum lock_kind kind)
{
    if (unlikely(options.fuzzes_schedule))
        return in_runtime(pc);
    return hold_drop(lock) ||
           (caller_is_ignored(pc) && (kind != LOCK_KIND_MUTEX || MUTEX_FIELD(lock, __lock)));
}

// Releasing an rwlock that nobody has would wreck it, and the run would end in a hang.
#define RELEASE(name, kind)                                                                    \
    LOCK_CALL(name, (void *lock), (lock), release_is_settled(RETURN_ADDRESS, lock, kind))      \
    {                                                                                          \
        bool is_held = hold_drop(lock) ||                                                      \
                       locks_check_release(#name, lock, kind, candidate_stack(CALLER(#name))); \
        int result = is_held || kind != LOCK_KIND_WRITE ? REAL(name)(lock) : 0;                \
        schedule_point(RETURN_ADDRESS);                                                        \
        return result;                                                                         \
    }

RELEASE(pthread_mutex_unlock, LOCK_KIND_MUTEX)
RELEASE(mtx_unlock, LOCK_KIND_MUTEX)
RELEASE(pthread_rwlock_unlock, LOCK_KIND_WRITE)
RELEASE(pthread_spin_unlock, LOCK_KIND_SPIN)

// A new lock in an old one's place has none of its history.
INLINE void forget(void *lock)
{
    while (hold_drop(lock))
        continue;
    if (unlikely(*outside_serial(lock)))
        *outside_serial(lock) = 0;
}

#define INITIALIZE(name)                                          \
    DECLARE_REAL(name);                                           \
    INTERCEPTOR(int, name, void *lock, uintptr_t how)             \
    {                                                             \
        forget(lock);                                             \
        return CALL_REAL(name, (void *, uintptr_t), (lock, how)); \
    }

INITIALIZE(pthread_mutex_init)
INITIALIZE(pthread_rwlock_init)
INITIALIZE(pthread_spin_init)

INLINE void before_destroying(const char *call, void *lock, enum lock_kind kind)
{
    locks_check_destroy(call, lock, kind);
    if (lock_may_be_shared(lock, kind))
        forget(lock);
    else if (*lock_spare_word(lock, kind))
        *lock_spare_word(lock, kind) = 0;
}

#define DESTROY(name, kind)                       \
    DECLARE_REAL(name);                           \
    INTERCEPTOR(int, name, void *lock)            \
    {                                             \
        if (holders)                              \
            before_destroying(#name, lock, kind); \
        return CALL_REAL(name, (void *), (lock)); \
    }

DESTROY(pthread_mutex_destroy, LOCK_KIND_MUTEX)
DESTROY(mtx_destroy, LOCK_KIND_MUTEX)
DESTROY(pthread_rwlock_destroy, LOCK_KIND_WRITE)
DESTROY(pthread_spin_destroy, LOCK_KIND_SPIN)

struct condition_wait {
    const char *call;
    void *mutex;
    stack_id stack;  // where the mutex was taken; 0 if it is untracked
};

INLINE struct condition_wait begin_condition_wait(struct caller caller, void *mutex)
{
    schedule_point(caller.frame[1]);
    const struct hold *hold = hold_find(this_holder, mutex);
    struct condition_wait wait = {caller.call, mutex, hold ? hold->stack : 0};
    if (!hold_drop(mutex))
        locks_check_release(caller.call, mutex, LOCK_KIND_MUTEX, candidate_stack(caller));
    else if (this_holder->used && !hold_find(this_holder, mutex))
        waits_begin(this_holder, mutex, LOCK_KIND_MUTEX);
    return wait;
}

// The thread has the mutex again, even if it was cancelled.
static void end_condition_wait(void *record)
{
    const struct condition_wait *wait = record;
    if (!wait->stack)
        return;
    waits_end(this_holder);
    after_acquiring(wait->call, wait->mutex, LOCK_KIND_MUTEX, wait->stack, true, 0);
}

#define CONDITION_WAIT(name, parameters, arguments)                                      \
    LOCK_CALL(name, parameters, arguments, IS_IGNORED && !hold_find(this_holder, mutex)) \
    {                                                                                    \
        struct condition_wait wait = begin_condition_wait(CALLER(#name), mutex);         \
        int result;                                                                      \
        pthread_cleanup_push(end_condition_wait, &wait);                                 \
        result = CALL_REAL(name, parameters, arguments);                                 \
        pthread_cleanup_pop(true);                                                       \
        return result;                                                                   \
    }

CONDITION_WAIT(pthread_cond_wait, (void *cond, void *mutex), (cond, mutex))
CONDITION_WAIT(cnd_wait, (void *cond, void *mutex), (cond, mutex))
CONDITION_WAIT(pthread_cond_timedwait, (void *cond, void *mutex, void *end), (cond, mutex, end))
CONDITION_WAIT(cnd_timedwait, (void *cond, void *mutex, void *end), (cond, mutex, end))
CONDITION_WAIT(pthread_cond_clockwait, (void *cond, void *mutex, clockid_t clock, void *end),
               (cond, mutex, clock, end))

static bool holds_any_lock(void)
{
    return this_holder && this_holder->used;
}

// Joining a thread that needs a lock of the joiner's is a deadlock too.
LOCK_CALL(pthread_join, (pthread_t thread, void **result), (thread, result), !holds_any_lock())
{
    if (!holds_any_lock())
        return REAL(pthread_join)(thread, result);
    return waits_await("pthread_join", (void *)thread, LOCK_KIND_THREAD, result);
}

LOCK_CALL(thrd_join, (thrd_t thread, int *result), (thread, result), !holds_any_lock())
{
    if (!holds_any_lock())
        return REAL(thrd_join)(thread, result);
    void *returned = NULL;
    int error = waits_await("thrd_join", (void *)thread, LOCK_KIND_THREAD, &returned);
    if (result && !error)
        *result = (int)(uintptr_t)returned;
    return as_c11_result(error);
}
