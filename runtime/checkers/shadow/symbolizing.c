// Stacks and places that the program asks for. Only the reporter has the symbols.
#include "base/entry.h"
#include "reporting/report.h"

static void ask(struct place_facts place, const char *text, size_t room)
{
    static uint32_t asked;  // makes each differ from the last, so that no answer is reused
    struct event *event = report_begin(TRIGGER_SYMBOLS, NULL, (uintptr_t)text);
    event->size = room;
    event->facts.place = place;
    report_send(NULL, ++asked);
}

ENTRY(void, __sanitizer_print_stack_trace, void)
{
    ask((struct place_facts){0}, NULL, 0);
}

ENTRY(void, __sanitizer_symbolize_pc, uintptr_t pc, uintptr_t format, char *text, size_t room)
{
    if (!room)
        return;
    *text = '\0';
    ask((struct place_facts){pc, format}, text, room);
}
