// What the runtime keeps for each thread. A record outlives its thread and serves a later one.
#pragma once

#include "base/assertions.h"

typedef uint32_t stack_id;  // 0: unknown

// One thread's guesses, by where it calls from.
struct recent_stacks {
    stack_id ids[1024];
    stack_id latest;       // in a Python program
    uintptr_t dying_type;  // while the thread frees a Python object
};

struct stack_bounds {
    uintptr_t low, high;
};

INLINE bool stack_holds(struct stack_bounds stack, uintptr_t address)
{
    return address - stack.low < stack.high - stack.low;
}

struct thread {
    bool is_busy;  // inside the allocator
    uint8_t new_block_flags;
    uint16_t number;  // 1 is the main thread; saturates
    uint64_t random;
    struct counters *counters;
    struct recent_stacks recent_stacks;
    struct thread *for_handler;  // for a signal handler that allocates while this one is busy
    struct thread *next_retired;
    int tid;
    struct stack_bounds stack;
    uintptr_t signal_stack;
    struct fake_stack *fake_stack;
    uintptr_t heap[];  // that layer's own part
};

extern THREAD_LOCAL struct thread *this_thread;

// The first call in a process starts the runtime. NULL if the heap is not ours to manage.
NOINLINE struct thread *thread_enter_slowly(void);

INLINE struct thread *thread_enter(void)
{
    struct thread *thread = this_thread;
    if (unlikely(!thread || thread->is_busy) && !(thread = thread_enter_slowly()))
        return NULL;
    thread->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return thread;
}

INLINE void thread_leave(struct thread *thread)
{
    ASSERT(thread->is_busy);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->is_busy = false;
}

INLINE uint32_t thread_random(struct thread *thread)
{
    thread->random = thread->random * 6364136223846793005 + 1442695040888963407;
    return thread->random >> 32;
}

// Taken by the creator, so that numbers follow the order of creation.
unsigned thread_next_number(void);
void thread_begin(unsigned number);
// The main thread waits for a second: a program without threads may count on the first key.
void thread_watch_for_exit(void);
unsigned thread_number(void);
// Empty for a thread that the runtime has not met.
struct stack_bounds thread_own_stack(void);
unsigned threads_running(void);
void threads_after_fork(void);
