#include "checkers/logs/send.h"

#include "reporting/report.h"

void log_send(enum log_subject subject, uintptr_t address, uintptr_t other_address, size_t size)
{
    static uint32_t sent;  // makes each differ from the last, so that no answer is reused
    struct event *event = report_begin(TRIGGER_LOG, NULL, address);
    event->misuse = subject;
    event->other_address = other_address;
    event->size = size;
    report_send(NULL, ++sent);
}
