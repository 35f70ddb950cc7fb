// Refused accesses, and the checks that a compiler calls instead of inlining.
#include "checkers/shadow/accesses.h"
#include "base/entry.h"
#include "base/os.h"
#include "checkers/shadow/containers.h"
#include "checkers/shadow/stack.h"
#include "lookup/slots.h"
#include "reporting/report.h"

// The compiler expects no return from the forms without _noabort, and leaves no code for one.
#define REFUSALS(verb, access, suffix, bytes, ...)                   \
    ENTRY(void, __asan_report_##verb##suffix##_noabort, __VA_ARGS__) \
    {                                                                \
        report_poison(NULL, access, address, bytes);                 \
    }                                                                \
    ENTRY(void, __asan_report_##verb##suffix, __VA_ARGS__)           \
    {                                                                \
        report_poison(NULL, access, address, bytes);                 \
        os_exit(FOUND_STATUS);                                       \
    }

#define CHECK(verb, access, suffix, bytes, ...)          \
    ENTRY(void, __asan_##verb##suffix, __VA_ARGS__)      \
    {                                                    \
        if (unlikely(!shadow_allows(address, bytes)))    \
            report_poison(NULL, access, address, bytes); \
    }                                                    \
    ENTRY_ALIAS(__asan_##verb##suffix##_noabort, __asan_##verb##suffix);

#define OF_SIZE(verb, access, bytes)                        \
    REFUSALS(verb, access, bytes, bytes, uintptr_t address) \
    CHECK(verb, access, bytes, bytes, uintptr_t address)

#define ACCESSES(verb, access)                                         \
    OF_SIZE(verb, access, 1)                                           \
    OF_SIZE(verb, access, 2)                                           \
    OF_SIZE(verb, access, 4)                                           \
    OF_SIZE(verb, access, 8)                                           \
    OF_SIZE(verb, access, 16)                                          \
    REFUSALS(verb, access, _n, bytes, uintptr_t address, size_t bytes) \
    CHECK(verb, access, N, bytes, uintptr_t address, size_t bytes)

ACCESSES(load, ACCESS_READ)
ACCESSES(store, ACCESS_WRITE)

void report_poison(const char *call, enum access access, uintptr_t start, size_t bytes)
{
    uintptr_t first = shadow_first_forbidden(start, bytes);
    // Another thread may have changed the shadow since it was checked.
    if (!first || containers_excuse(first) || stack_excuse(first))
        return;
    struct event *event = report_begin(TRIGGER_POISON, call, start);
    event->access = access;
    event->size = bytes;
    event->facts.first_poisoned = first;
    report_send(NULL, (uint8_t)*shadow_of(first));
    struct slot slot = slot_at(first);
    if (slot.span && access == ACCESS_WRITE)
        block_set_flag(slot.block, BLOCK_WAS_EXCUSED);
}
