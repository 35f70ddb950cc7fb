#include "stacks/callers.h"

#include "session/session.h"
#include "stacks/owners.h"

uintptr_t ignored_code_pages[2048];
uint32_t stack_verdicts[4096];

stack_id whole_stack_here(void)
{
    return caller_stack(CALLER(""), WHOLE_STACK);
}

enum stack_verdict stack_judge(stack_id stack)
{
    enum stack_verdict verdict = stack_may_be_mine(stack)       ? STACK_MAY_BE_MINE
                                 : stack_starts_in_agent(stack) ? STACK_IS_OTHERS_VIA_AGENT
                                                                : STACK_IS_OTHERS;
    stack_verdicts[stack % COUNT_OF(stack_verdicts)] = stack << STACK_VERDICT_BITS | verdict;
    return verdict;
}

void caller_consider_ignoring(uintptr_t pc, stack_id stack)
{
    // The hostile scheduler wants to see everybody's calls.
    if (in_runtime(pc) ||
        (stack && !options.fuzzes_schedule && stack_verdict(stack) == STACK_IS_OTHERS))
        *ignored_code_entry(pc) = pc >> CODE_PAGE_SHIFT;
}

void callers_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(ignored_code_pages); i++)
        ignored_code_pages[i] = 0;
}
