#include "heap/policy.h"

#include "base/symbols.h"
#include "heap/patterns.h"
#include "heap/quarantine.h"

#include <sys/auxv.h>

int policy_opening_guards = 1024, policy_spared_allocations;
bool policy_moves_large_blocks, policy_keeps_stacks_brief;

static bool is_fuzzed(void)
{
    return session_is_under_afl || module_symbol(link_map_first(), "__sanitizer_cov_pcs_init");
}

void policy_start(bool has_built_in_checks)
{
    enum { OPENING_OF_DEFAULT = 2048 };
    bool is_narrowed = options.guard_skip || options.guard_size_end || options.guard_modules[0];
    policy_moves_large_blocks = has_built_in_checks || options.inserts_checks;
    // A fuzzer's short runs touch little of a large block, and would be mostly spent moving
    // and filling it.
    if (has_built_in_checks && is_fuzzed()) {
        policy_moves_large_blocks = false;
        quarantine_least_big_slot = LEAST_MOVED_BLOCK;
        patterns_shorten();
    }
    policy_keeps_stacks_brief = session_is_under_afl && !options.has_suppressions;
    if (options.guard != GUARD_DEFAULT)
        return;
    options.guard = has_built_in_checks                      ? GUARD_NONE
                    : options.inserts_checks && !is_narrowed ? GUARD_AUTO
                                                             : GUARD_ALL;
    policy_opening_guards = OPENING_OF_DEFAULT;
}

void policy_decide_opening(void)
{
    enum { FEW_PROCESSES = 16, SHORT_LIFE = 10000 };
    if (options.guard == GUARD_AUTO && session->processes > FEW_PROCESSES &&
        !address_may_be_mine(getauxval(AT_ENTRY))) {
        policy_opening_guards = 0;
        policy_spared_allocations = options.inserts_checks ? SHORT_LIFE : 0;
    }
}
