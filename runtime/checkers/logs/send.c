#include "checkers/logs/send.h"

#include "reporting/report.h"

void log_send(uintptr_t address, size_t size, struct log_facts facts)
{
    static uint32_t sent;  // makes each differ from the last, so that no answer is reused
    struct event *event = report_begin(TRIGGER_LOG, NULL, address);
    event->facts.log = facts;
    event->size = size;
    report_send(NULL, ++sent);
}
