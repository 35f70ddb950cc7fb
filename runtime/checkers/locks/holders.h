// The locks that each thread took in the user's code and still has.
//
// A thread fills its own list without locking. Entries never move and records are never freed, so
// any thread may read them, and may clear an entry for a lock that it releases.
#pragma once

#include "checkers/locks/glibc.h"
#include "stacks/depot.h"

// A lock's address, and a serial number that tells it from earlier locks in the same place.
struct lock_identity {
    void *lock;
    uint32_t serial;
    uint8_t kind;
    bool may_be_shared;
};

struct hold {
    struct lock_identity of;  // the entry is vacant if its lock is NULL
    uintptr_t frame;
    stack_id stack;
    int owner;
    bool is_inherited;  // through fork
};

enum holder_state { HOLDER_VACANT, HOLDER_RUNS, HOLDER_IS_GONE };

struct holder {
    unsigned used;  // entries from here on are vacant
    uint16_t thread;
    uint16_t seat;  // see takers.h
    uint8_t state;
    bool end_is_excused;  // it left locks behind, which nobody has missed so far
    bool is_in_graph;     // against signal handlers
    pthread_t handle;
    struct holder *next;
    // LOCK_GRAPHS covers these.
    struct lock_use awaited;  // set once it has been waiting for a while
    struct holder *blocks, *next_to_visit;
    const struct hold *blocks_with;
    uint32_t visited;
    struct hold holds[64];  // locks beyond these go unchecked
};

extern THREAD_LOCAL struct holder *this_holder;
extern struct holder *holders;

#define FOR_EACH_HOLDER(each) \
    for (struct holder *each = load_acquire(&holders); each; each = each->next)
#define FOR_EACH_HOLD(each, of) \
    for (struct hold *each = (of)->holds; each < (of)->holds + (of)->used; each++)

// NULL if there is no memory, or if the thread has all but ended.
NOINLINE struct holder *holder_begin(void);

INLINE struct holder *holder_here(void)
{
    return likely(this_holder) ? this_holder : holder_begin();
}

// Whether `frame` is outside this thread's own stack. A fiber may take its locks to another thread.
bool is_on_fiber(uintptr_t frame);

// For locks with no spare word. Two that share an entry only lose their history sooner.
extern uint32_t outside_serials[4096];

INLINE uint32_t *outside_serial(const void *lock)
{
    return &outside_serials[hash_combine(0, (uintptr_t)lock) % COUNT_OF(outside_serials)];
}

INLINE uint32_t *serial_word(struct lock_identity of)
{
    return of.may_be_shared ? outside_serial(of.lock) : lock_spare_word(of.lock, of.kind);
}

NOINLINE uint32_t serial_assign(uint32_t *word);

// For a lock that was just taken. Nothing announces the birth of a std::mutex, but it is born with
// a serial of 0.
INLINE struct lock_identity lock_identify(void *lock, enum lock_kind kind)
{
    struct lock_identity of = {lock, 0, kind, lock_may_be_shared(lock, kind)};
    uint32_t *word = serial_word(of);
    of.serial = likely(*word) ? *word : serial_assign(word);
    return of;
}

bool lock_still_exists(struct lock_identity of);
// False if the lock was released, or its memory reused, in some way that was not seen.
bool hold_is_real(const struct hold *hold);

INLINE struct lock_use hold_as_use(const struct hold *hold)
{
    return (struct lock_use){(uintptr_t)hold->of.lock, hold->stack, hold->of.kind};
}

// The latest, if it has the lock several times.
INLINE struct hold *hold_find(struct holder *holder, const void *lock)
{
    for (unsigned i = holder ? holder->used : 0; i--;) {
        if (holder->holds[i].of.lock == lock)
            return &holder->holds[i];
    }
    return NULL;
}

INLINE void hold_add(struct holder *holder, struct lock_identity of, stack_id stack)
{
    unsigned at = 0;
    while (at < holder->used && holder->holds[at].of.lock)
        at++;
    if (unlikely(at == COUNT_OF(holder->holds)))
        return;
    struct hold *hold = &holder->holds[at];
    hold->frame = (uintptr_t)__builtin_frame_address(0);
    hold->stack = stack;
    hold->owner = *lock_owner_word(of.lock, of.kind);
    hold->is_inherited = false;
    hold->of = of;
    if (at == holder->used)
        store_release(&holder->used, at + 1);
}

// Comes before the real unlock. Returns whether this thread was known to have the lock.
INLINE bool hold_drop(const void *lock)
{
    struct holder *holder = this_holder;
    struct hold *hold = hold_find(holder, lock);
    if (!hold)
        return false;
    hold->of.lock = NULL;
    if (likely(hold == &holder->holds[holder->used - 1])) {
        while (hold > holder->holds && !hold[-1].of.lock)
            hold--;
        holder->used = hold - holder->holds;
    }
    return true;
}

// For an entry of any thread.
INLINE void hold_revoke(struct hold *hold, void *lock)
{
    replace_atomically(&hold->of.lock, &lock, NULL);
}

// After the program's own destructors, which may still unlock.
void holder_end(void);
void holders_after_fork(void);
