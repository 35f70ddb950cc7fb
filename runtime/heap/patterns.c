#include "heap/patterns.h"

#include "base/os.h"
#include "base/process.h"
#include "reporting/report.h"
#include "session/session.h"

#include <fcntl.h>

struct freed_pattern freed_pattern = {FREED_BYTE, SCRIBBLE_LIMIT};
struct new_pattern new_pattern = {NEW_BYTE, SCRIBBLE_LIMIT};

void patterns_start(void)
{
    if (options.inserts_checks)
        freed_pattern = (struct freed_pattern){REDZONE_BYTE, LARGEST_SLOT};
    if (options.fill)
        new_pattern = (struct new_pattern){options.fill, FILLED_BLOCK_BYTES};
}

void patterns_shorten(void)
{
    if (options.inserts_checks)
        return;
    freed_pattern.limit = 256;
    new_pattern.limit = 4 * KB;
}

// The first byte that is not `byte`, walking from `at` by `direction`; 0 if there is none.
static uintptr_t first_changed(uintptr_t at, size_t bytes, int direction, uint8_t byte)
{
    for (; bytes; bytes--, at += direction) {
        if (safe_load_byte(at) != byte)
            return at;
    }
    return 0;
}

static uintptr_t find_damage(struct slot slot, bool is_freed)
{
    if (is_freed)
        return first_changed(slot.address, freed_pattern_bytes(slot), 1, freed_pattern.byte);
    struct zones zones = zones_of(slot);
    uintptr_t damage = first_changed(zones.end, zones.rear, 1, REDZONE_BYTE);
    return damage ? damage : first_changed(zones.start - 1, zones.front, -1, REDZONE_BYTE);
}

static void report_damage(struct slot slot, uintptr_t damage, const char *call)
{
    if (slot.block->flags & BLOCK_WAS_EXCUSED)
        return;
    struct event *event = report_begin(TRIGGER_DAMAGE, call, damage);
    event->access = ACCESS_WRITE;
    event->facts.damaged_block = block_start(slot);
    report_send(NULL, slot.block->allocated_stack);
    block_set_flag(slot.block, BLOCK_WAS_EXCUSED);
}

// An overrun of one light block goes on into the next, whose own damage is then only a symptom.
static struct slot first_overrun_before(struct slot slot)
{
    while (slot.span->kind == SPAN_KIND_LIGHT && slot.address > slot.span->first_slot) {
        struct slot before = slot_in(slot.span, slot.address - 1);
        uint8_t pattern =
            slot.block->state == BLOCK_STATE_FREED ? freed_pattern.byte : REDZONE_BYTE;
        if (*(uint8_t *)slot.address == pattern || before.block->state != BLOCK_STATE_LIVE ||
            *(uint8_t *)zones_of(before).end == REDZONE_BYTE)
            break;
        slot = before;
    }
    return slot;
}

void patterns_report_damage(struct slot slot, const char *call)
{
    struct slot culprit = first_overrun_before(slot);
    uintptr_t damage = find_damage(culprit, culprit.block->state == BLOCK_STATE_FREED);
    if (damage)
        report_damage(culprit, damage, call);
}

// Like is_filled, for memory that another thread may unmap meanwhile.
static bool seems_filled(uintptr_t start, size_t bytes, uint8_t byte)
{
    if (bytes < 8)
        return !first_changed(start, bytes, 1, byte);
    uint64_t changed = safe_load(start + bytes - 8) ^ repeated(byte);
    for (size_t at = 0; at + 8 < bytes; at += 8)
        changed |= safe_load(start + at) ^ repeated(byte);
    return !changed;
}

INLINE bool redzones_seem_whole(struct zones zones)
{
#define COMPARE_SAFELY(place) changed |= safe_load((uintptr_t) & (place)) ^ repeated(REDZONE_BYTE)
    if (zones_are_narrow(zones)) {
        uint64_t changed = 0;
        FOR_EACH_NARROW_WORD(zones, COMPARE_SAFELY);
        return !changed;
    }
    return seems_filled(zones.start - zones.front, zones.front, REDZONE_BYTE) &&
           seems_filled(zones.end, zones.rear, REDZONE_BYTE);
}

INLINE void check_block(struct slot slot, const char *call)
{
    uint8_t state = load_acquire(&slot.block->state);
    bool freed = state == BLOCK_STATE_FREED && slot.span->kind == SPAN_KIND_LIGHT;
    if ((state != BLOCK_STATE_LIVE && !freed) || slot.block->flags & BLOCK_WAS_REPROTECTED)
        return;
    uint64_t extent = slot.block->extent;
    struct zones zones = zones_of(slot);
    if (freed ? seems_filled(slot.address, freed_pattern_bytes(slot), freed_pattern.byte)
              : redzones_seem_whole(zones))
        return;
    uintptr_t damage = find_damage(slot, freed);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (damage && slot.block->state == state && slot.block->extent == extent)
        report_damage(slot, damage, call);
}

void patterns_check_heap(const char *call)
{
    FOR_EACH_SLOT (slot)
        check_block(slot, call);
}

// A window on /proc/self/pagemap.
struct page_states {
    long fd;
    size_t first, count;
    uint64_t entries[256];
};

static bool may_be_unshared(struct page_states *states, size_t page)
{
    enum { EXCLUSIVE = 56, SWAPPED = 62 };
    if (page - states->first >= states->count) {
        long got = os(pread64, states->fd, states->entries, sizeof states->entries, page * 8);
        states->first = page;
        states->count = got > 0 ? got / 8 : 0;
    }
    uint64_t entry = states->count ? states->entries[page - states->first] : 0;
    return entry >> EXCLUSIVE & 1 || entry >> SWAPPED & 1 || !states->count;
}

static void check_unshared_in(struct span_record *span, struct page_states *states,
                              const char *call)
{
    size_t carved = load_acquire(&span->slots_carved), next = 0, page_bytes = root.page_bytes;
    uintptr_t end = span->first_slot + carved * span->slot_bytes;
    for (uintptr_t at = round_down(span->first_slot, page_bytes); at < end; at += page_bytes) {
        if (!may_be_unshared(states, at / page_bytes))
            continue;
        next = larger(next, (larger(at, span->first_slot) - span->first_slot) / span->slot_bytes);
        for (; next < carved && slot_number(span, next).address < at + page_bytes; next++)
            check_block(slot_number(span, next), call);
    }
}

// May pass over the pages that are still shared since a fork.
static void check_unshared(const char *call)
{
    enum { FEW_SLOTS = 20000 };
    struct page_states states = {.fd = -1};
    if (spans_count_slots() >= FEW_SLOTS)
        states.fd = os(openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    // The stack has been written, so this tells whether the kernel's answers are of any use.
    if (states.fd >= 0 && may_be_unshared(&states, (uintptr_t)&states / root.page_bytes)) {
        FOR_EACH_SPAN (span)
            check_unshared_in(span, &states, call);
    } else {
        patterns_check_heap(call);
    }
    if (states.fd >= 0)
        os(close, states.fd);
}

void patterns_check_at_exit(void)
{
    patterns_check_heap("exit");
}

void patterns_check_before_leaving(const char *call)
{
    if (!process_is_own())
        return;
    // A large program's short-lived children would each spend longer on this than on their work.
    // What they still share with their parent is left to the parent.
    if (process_is_fork_child && !process_has_forked)
        check_unshared(call);
    else
        patterns_check_heap(call);
}
