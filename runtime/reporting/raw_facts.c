#include "reporting/raw_facts.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/text.h"
#include "lookup/slots.h"
#include "stacks/modules.h"

#include <unistd.h>

void raw_facts_print(const struct event *event)
{
    static const char *const triggers[] = {
        [TRIGGER_FAULT] = "invalid access",
        [TRIGGER_RANGE] = "range outside a live block",
        [TRIGGER_OVERLAP] = "overlapping copy",
        [TRIGGER_INVALID_RELEASE] = "invalid free",
        [TRIGGER_MISMATCHED_RELEASE] = "mismatched free",
        [TRIGGER_POISON] = "access to poisoned memory",
        [TRIGGER_LEAKS] = "leaks, listed",
        [TRIGGER_DESCRIPTOR] = "misuse of the descriptor",
        [TRIGGER_LOCK] = "misuse of the lock",
        [TRIGGER_CALLBACK] = "call of a released callback",
        [TRIGGER_UNDEFINED] = "undefined behaviour",
        [TRIGGER_DAMAGE] = "damaged heap pattern",
    };
    static char lines[16 * KB];
    struct text text = TEXT_IN(lines);
    text_format(&text, "redzone: error: %s at 0x%lx", triggers[event->trigger], event->address);
    struct slot slot = slot_at(event->address);
    if (slot.span && slot.block->state != BLOCK_STATE_UNUSED) {
        text_format(&text, ", by the %s%lu-byte block at 0x%lx",
                    slot.block->state >= BLOCK_STATE_FREED ? "freed " : "", block_size(slot),
                    block_start(slot));
    }
    lock_acquire(LOCK_STACKS);
    for (size_t i = 0; i < smaller(event->frame_count, STACK_DEPTH); i++) {
        const struct module_record *module = module_at(event->frames[i] - 1);
        text_format(&text, "\n  %s+0x%lx", module ? module->path : "?",
                    event->frames[i] - 1 - (module ? module->bias : 0));
    }
    lock_release(LOCK_STACKS);
    text_add(&text, "\nredzone: the reporter could not start, so these are the raw facts\n");
    os(write, STDERR_FILENO, lines, text.next - lines);
}
