#include "reporting/afl.h"

#include "base/os.h"
#include "base/symbols.h"
#include "lookup/slots.h"
#include "reporting/verdict.h"
#include "session/roster.h"
#include "session/session.h"
#include "stacks/depot.h"

#include <unistd.h>

// What is being fuzzed is the user's code.
static bool is_programs(uintptr_t return_address)
{
    return link_map_holding((void *)(return_address - 1)) == link_map_first();
}

static bool begins_in_program(stack_id stack)
{
    const struct stack_record *record = stack_record(stack);
    return stack && record->shared != MIXED_STACK && record->count &&
           is_programs(*(const uint64_t *)(record + 1) & ADDRESS_MASK);
}

// Where a module has operators of its own, a release may only seem to be the wrong one.
static bool is_certain_mismatch(const struct event *event)
{
    size_t depth = 0;
    while (depth + 1 < event->frame_count && in_runtime(event->frames[depth]))
        depth++;
    return is_programs(event->frames[depth]) && !module_symbol(link_map_first(), "_Znwm") &&
           begins_in_program(slot_of(event->address).block->allocated_stack);
}

static bool is_certain(const struct event *event)
{
    uint32_t misuse = event->facts.misuse.kind;
    switch (event->trigger) {
    case TRIGGER_LOG:
    case TRIGGER_SYMBOLS:
    case TRIGGER_FAILED_ALLOCATION:
    case TRIGGER_LEAKS:
        return false;
    case TRIGGER_MISMATCHED_RELEASE:
        return is_certain_mismatch(event);
    case TRIGGER_DESCRIPTOR:
    case TRIGGER_LOCK:  // A process that exits may get rid of a lock that is held.
        return misuse != MISUSE_DESTROY_HELD && misuse != MISUSE_FREE_HELD &&
               (!event->blamed_stack || begins_in_program(event->blamed_stack));
    default:
        return true;
    }
}

void afl_end_run_if_certain(const struct event *event)
{
    static const char words[] =
        "redzone: a finding ends this run; for the report, give the program "
        "the same input without AFL++\n";
    if (options.has_suppressions || !is_certain(event))
        return;
    os(write, STDERR_FILENO, words, sizeof words - 1);
    add_atomically(&session->runs_ended_for_afl, 1);
    session->has_findings = true;
    roster_leave();
    verdict_call_program();
    os_die_by(event->trigger == TRIGGER_SIGNAL ? event->signal : SIGABRT);
}
