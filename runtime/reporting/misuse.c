#include "reporting/misuse.h"

#include "reporting/report.h"
#include "session/session.h"
#include "stacks/callers.h"

void misuse_leave_out(void)
{
    if (session)
        session->others_misused = true;
}

void misuse_report(const struct misuse_facts *facts)
{
    if (!stack_is_candidate(facts->blamed)) {
        if (facts->blamed)
            misuse_leave_out();
        return;
    }
    enum trigger trigger = facts->misuse <= MISUSE_NEVER_CLOSED ? TRIGGER_DESCRIPTOR : TRIGGER_LOCK;
    struct event *event = report_begin(trigger, facts->call, facts->subject);
    event->facts.misuse.kind = facts->misuse;
    event->blamed_stack = facts->blamed;
    event->thread = facts->thread;
    event->facts.misuse.records = (uintptr_t)facts->records;
    event->facts.misuse.record_count = facts->record_count;
    report_send(NULL, hash_combine(hash_combine(facts->misuse, facts->blamed), facts->history));
}
