// What glibc's locks say about themselves. Not every lock operation is tracked, so this has the
// last word on whether one is held. The layouts are fixed by the ABI of the static initializers.
#pragma once

#include "base/arch.h"

#include <pthread.h>

enum {
    MUTEX_TYPE_MASK = 3,
    MUTEX_IS_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_IS_SHARED = 128,
    MUTEX_MAY_BE_ELIDED = 256,
    RWLOCK_READER_SHIFT = 3,
};

#define MUTEX_FIELD(lock, field) (((pthread_mutex_t *)(lock))->__data.field)
#define RWLOCK_FIELD(lock, field) (((pthread_rwlock_t *)(lock))->__data.field)

// The memory of a lock that was left locked may be gone.
INLINE uint32_t peek(const volatile void *field)
{
    return safe_load_part((const void *)field, sizeof(uint32_t));
}

// The kernel's id of the thread that has it exclusively; 0 if there is none, or no record.
INLINE const int *lock_owner_word(void *lock, enum lock_kind kind)
{
    static const int nobody;
    return kind == LOCK_KIND_SPIN    ? &nobody
           : kind == LOCK_KIND_MUTEX ? &MUTEX_FIELD(lock, __owner)
                                     : &RWLOCK_FIELD(lock, __cur_writer);
}

INLINE int lock_owner(void *lock, enum lock_kind kind)
{
    return (int)peek(lock_owner_word(lock, kind));
}

INLINE unsigned lock_readers(void *lock)
{
    return peek(&RWLOCK_FIELD(lock, __readers)) >> RWLOCK_READER_SHIFT;
}

// A spin lock does not say whether other processes use it.
INLINE bool lock_may_be_shared(void *lock, enum lock_kind kind)
{
    if (kind == LOCK_KIND_MUTEX)
        return MUTEX_FIELD(lock, __kind) & (MUTEX_IS_SHARED | MUTEX_IS_ROBUST);
    return kind == LOCK_KIND_SPIN || RWLOCK_FIELD(lock, __shared);
}

INLINE bool lock_is_robust(void *lock, enum lock_kind kind)
{
    return kind == LOCK_KIND_MUTEX && peek(&MUTEX_FIELD(lock, __kind)) & MUTEX_IS_ROBUST;
}

// Whether unlocking it in error has no defined answer, and its state can be seen.
INLINE bool mutex_is_plain(void *mutex)
{
    int kind = MUTEX_FIELD(mutex, __kind), type = kind & MUTEX_TYPE_MASK;
    return type != PTHREAD_MUTEX_RECURSIVE && type != PTHREAD_MUTEX_ERRORCHECK &&
           !(kind & (MUTEX_IS_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_MAY_BE_ELIDED));
}

// A word that every initializer clears and that glibc leaves alone, in a lock that is not shared.
INLINE uint32_t *lock_spare_word(void *lock, enum lock_kind kind)
{
    return kind == LOCK_KIND_MUTEX ? (uint32_t *)&MUTEX_FIELD(lock, __list)
                                   : (uint32_t *)&RWLOCK_FIELD(lock, __pad2);
}
