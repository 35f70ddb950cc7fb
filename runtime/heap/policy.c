#include "heap/policy.h"

#include "process/owners.h"

#include <sys/auxv.h>

int policy_opening_guards = 1024;
bool policy_moves_large_blocks;

void policy_decide_opening(void)
{
    enum { FEW_PROCESSES = 16 };
    if (options.guard == GUARD_AUTO && session->processes > FEW_PROCESSES &&
        !address_may_be_mine(getauxval(AT_ENTRY)))
        policy_opening_guards = 0;
}
