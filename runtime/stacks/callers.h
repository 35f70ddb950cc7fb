// Who is calling an interceptor, fast enough to ask on every lock operation.
#pragma once

#include "stacks/depot.h"

#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))

enum { CODE_PAGE_SHIFT = 12, STACK_VERDICT_BITS = 2 };
enum stack_verdict { STACK_MAY_BE_MINE = 1, STACK_IS_OTHERS, STACK_IS_OTHERS_VIA_AGENT };

// Both are direct-mapped caches. Declared hidden, so that they are reached without the GOT.
extern __attribute__((visibility("hidden"))) uintptr_t ignored_code_pages[2048];
extern __attribute__((visibility("hidden"))) uint32_t stack_verdicts[4096];

INLINE uintptr_t *ignored_code_entry(uintptr_t pc)
{
    return &ignored_code_pages[(pc >> CODE_PAGE_SHIFT) % COUNT_OF(ignored_code_pages)];
}

// True if an earlier call showed that calls from here need no attention.
INLINE bool caller_is_ignored(uintptr_t pc)
{
    return *ignored_code_entry(pc) == pc >> CODE_PAGE_SHIFT;
}

// 0 on a thread that the runtime does not know, or in a signal handler that interrupted it.
INLINE stack_id caller_stack(struct caller caller, enum stack_length length)
{
    if (unlikely(!this_thread || this_thread->is_busy))
        return 0;
    struct thread *thread = thread_enter();
    stack_id stack = depot_capture(&thread->recent_stacks, caller, length);
    thread_leave(thread);
    return stack;
}

// From deep inside the runtime, whose own frames no report shows.
NOINLINE stack_id whole_stack_here(void);

NOINLINE enum stack_verdict stack_judge(stack_id stack);

INLINE enum stack_verdict stack_verdict(stack_id stack)
{
    uint32_t known = stack_verdicts[stack % COUNT_OF(stack_verdicts)];
    return likely(known >> STACK_VERDICT_BITS == stack) ? known % (1 << STACK_VERDICT_BITS)
                                                        : stack_judge(stack);
}

// stack_may_be_mine, remembered. False for stack 0.
INLINE bool stack_is_candidate(stack_id stack)
{
    return stack && stack_verdict(stack) == STACK_MAY_BE_MINE;
}

NOINLINE void caller_consider_ignoring(uintptr_t pc, stack_id stack);

// The caller's brief stack if it may be the user's code, and else 0.
INLINE stack_id candidate_stack(struct caller caller)
{
    uintptr_t pc = caller.frame[1];
    stack_id stack = in_runtime(pc) ? 0 : caller_stack(caller, BRIEF_STACK);
    if (likely(stack_is_candidate(stack)))
        return stack;
    caller_consider_ignoring(pc, stack);
    return 0;
}

// Other code may come to lie where a module was.
void callers_forget(void);
