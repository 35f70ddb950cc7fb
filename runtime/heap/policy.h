// Which allocations are given a guard page. A guard costs a system call or two, far more than
// a light block does, so `auto` spends them by four rules:
//
// 1. By site. Bugs survive in code that runs rarely, so a site's first allocations are guarded, and
//    then ever fewer.
// 2. By thread. A program with very many sites, such as a compiler, would still guard too much.
//    Once a thread has, each site gets only two for sure.
// 3. The opening. A process's first blocks are all guarded. That takes a few milliseconds, and
//    gives a short test program as much as `--guard all` would.
// 4. Sparing. A build starts hundreds of the system's tools, and would pay for rules 1 and 3 in
//    each. So once a run has had many processes, such a tool begins without guards.
#pragma once

#include "lookup/slots.h"
#include "session/session.h"
#include "stacks/depot.h"
#include "stacks/owners.h"
#include "threads/thread.h"

enum {
    SURE_GUARDS = 2,          // a site's first allocations are guarded, come what may
    FIRST_GUARDS = 16,        // and so many while guards are plentiful
    RAREST_GUARD_SHIFT = 12,  // then its rate halves with every second guard, down to 1 in 2^this
    ALLOCATIONS_PER_GUARD = 256,  // a thread that guards more often than this is short of guards,
    FREE_GUARDS = 2048,           // once it has had these
};

// What is left of rule 3.
extern int policy_opening_guards;
// The allocations that rule 4 still spares. It applies only under inserted checks.
extern int policy_spared_allocations;

// Settles `options.guard`, and how large blocks are quarantined.
void policy_start(bool has_built_in_checks);
// Rule 4.
void policy_decide_opening(void);

// With built-in or inserted checks, a large block is quarantined without its memory: it lives in a
// guarded slot, whose pages go on to the next block.
enum { LEAST_MOVED_BLOCK = 16 * KB };
extern bool policy_moves_large_blocks;

// Under AFL++, which explains a finding on a replay, and while pytest starts.
extern bool policy_keeps_stacks_brief;

INLINE bool one_in_two_to_the(struct thread *thread, unsigned shift)
{
    return thread_random(thread) <= UINT32_MAX >> shift;
}

// Rules 1 and 2.
INLINE bool policy_site_is_due(struct thread *thread, stack_id stack)
{
    struct stack_record *site = stack_record(stack_record(stack)->site);
    const int64_t *outcomes = thread->counters->outcomes;
    unsigned spent = site->guards_spent;
    unsigned shift = spent < FIRST_GUARDS ? 0 : 1 + (spent - FIRST_GUARDS) / 2;
    bool is_short = outcomes[OUTCOME_GUARDED] >
                    FREE_GUARDS + outcomes[OUTCOME_NOT_CHOSEN] / ALLOCATIONS_PER_GUARD;
    unsigned frugal_shift = spent < SURE_GUARDS ? 0 : smaller(2 * spent + 2, RAREST_GUARD_SHIFT);
    if (likely(!one_in_two_to_the(thread, is_short ? frugal_shift : shift)))
        return false;
    // Threads may race here, which only spends a guard more.
    if (shift < RAREST_GUARD_SHIFT)
        site->guards_spent = spent + 1;
    return true;
}

// Without inserted checks, whole stacks would be most of the cost of `auto`. Its light blocks are
// those of hot sites, which have had guarded blocks with whole stacks already.
INLINE enum stack_length policy_light_stacks(void)
{
    bool is_brief =
        policy_keeps_stacks_brief || (!options.inserts_checks && options.guard == GUARD_AUTO);
    return is_brief ? BRIEF_STACK : WHOLE_STACK;
}

INLINE bool policy_chooses(struct thread *thread, stack_id stack, size_t size)
{
    if (options.guard == GUARD_NONE || size < options.guard_size_min ||
        size > options.guard_size_end - 1 ||
        (options.guard_modules[0] && !(stack_record(stack)->site_traits & SITE_TRAIT_CHOSEN)) ||
        (options.guard_skip && thread_random(thread) < options.guard_skip))
        return false;
    if (options.guard == GUARD_ALL || size > LARGEST_SLOT)
        return true;
    if (unlikely(policy_spared_allocations > 0) && !stack_may_be_mine(stack)) {
        policy_spared_allocations--;
        return false;
    }
    if (stack_record(stack)->site_traits & SITE_TRAIT_UNCHECKED ||
        policy_site_is_due(thread, stack))
        return true;
    return unlikely(policy_opening_guards > 0) &&
           (policy_opening_guards -= 1 + (int)(size / (16 * KB))) >= 0;
}
