#include "checkers/leaks/blocks.h"

#include "base/os.h"
#include "lookup/foreign.h"
#include "session/session.h"
#include "stacks/modules.h"
#include "stacks/owners.h"
#include "stacks/python/extensions.h"

#include <sys/mman.h>

struct foreign_slots foreign_slots;

#define FOR_EACH_FOREIGN(start) \
    for (uintptr_t start = 0; (start = foreign_next_live(start + FOREIGN_GRAIN));)

static size_t bytes_for(size_t count)
{
    return count * (sizeof *foreign_slots.starts + sizeof *foreign_slots.records);
}

size_t blocks_begin(void)
{
    size_t count = 0;
    FOR_EACH_FOREIGN (start)
        count++;
    uintptr_t *starts =
        count ? (uintptr_t *)os_map(bytes_for(count), PROT_READ | PROT_WRITE, 0) : NULL;
    if (count && !starts)
        return 0;
    foreign_slots = (struct foreign_slots){0, starts, (void *)(starts + count), {0}};
    for (uintptr_t start = 0; foreign_slots.count < count; foreign_slots.count++) {
        start = starts[foreign_slots.count] = foreign_next_live(start + FOREIGN_GRAIN);
        const struct foreign_block *block = foreign_at(start);
        foreign_slots.records[foreign_slots.count] = (struct block_record){
            .extent = (uint64_t)block->bytes << OFFSET_BITS,
            .allocated_stack = block->stack,
            .state = BLOCK_STATE_LIVE,
            // The reporter cannot follow a chain to one, so it is never growth.
            .flags = BLOCK_WAS_SEEN | (block->is_no_leak ? BLOCK_IS_NO_LEAK : 0) |
                     (block->had_surplus ? BLOCK_HAD_SURPLUS : 0),
        };
    }
    return 1 + spans_count_slots() + count;
}

void blocks_end(void)
{
    for (size_t i = 0; i < foreign_slots.count; i++) {
        struct foreign_block *block = foreign_at(foreign_slots.starts[i]);
        block->is_no_leak = !!(foreign_slots.records[i].flags & BLOCK_IS_NO_LEAK);
        block->had_surplus = !!(foreign_slots.records[i].flags & BLOCK_HAD_SURPLUS);
    }
    if (foreign_slots.count)
        os(munmap, foreign_slots.starts, bytes_for(foreign_slots.count));
    foreign_slots.count = 0;
}

static struct slot foreign_slot(size_t number)
{
    return (struct slot){&foreign_slots.span, &foreign_slots.records[number],
                         foreign_slots.starts[number]};
}

// The number of the last one that starts at or before `address`, or else of the first.
static size_t foreign_before(uintptr_t address)
{
    size_t first = 0;
    for (size_t count = foreign_slots.count; count > 1; count -= count / 2)
        first += foreign_slots.starts[first + count / 2] <= address ? count / 2 : 0;
    return first;
}

struct slot foreign_slot_at(uintptr_t start)
{
    return foreign_slot(foreign_before(start));
}

// Not for a pointer just past the end: that is the allocator's, to a free neighbour.
struct slot foreign_slot_holding(uintptr_t address)
{
    if (address < foreign_slots.starts[0] ||
        address >= block_end(foreign_slot(foreign_slots.count - 1)))
        return (struct slot){0};
    struct slot slot = foreign_slot_at(address);
    return address < block_end(slot) ? slot : (struct slot){0};
}

struct block_cursor blocks_after_span(struct span_record *span)
{
    if (span == &foreign_slots.span)
        return (struct block_cursor){0};
    span = span ? (struct span_record *)span->next : load_acquire(&all_spans);
    if (span)
        return (struct block_cursor){slot_number(span, 0),
                                     slot_number(span, load_acquire(&span->slots_carved)).block};
    return (struct block_cursor){{&foreign_slots.span, foreign_slots.records, 0},
                                 foreign_slots.records + foreign_slots.count};
}

void blocks_scan_outside(uintptr_t start, uintptr_t end, void (*scan)(uintptr_t, uintptr_t))
{
    if (start - (uintptr_t)foreign_slots.starts < bytes_for(foreign_slots.count))
        return;
    for (size_t i = foreign_before(start); i < foreign_slots.count; i++) {
        struct slot slot = foreign_slot(i);
        if (slot.address >= end)
            break;
        if (start < slot.address)
            scan(start, slot.address);
        start = larger(start, block_end(slot));
    }
    if (start < end)
        scan(start, end);
}

unsigned blocks_classify(stack_id stack)
{
    unsigned traits = SITE_TRAIT_OWNER_IS_KNOWN;
    if (stack_allocates_object(stack)) {
        uintptr_t maker = stack_maker(stack);
        traits |= SITE_TRAIT_OBJECTS;
        if (maker && module_may_be_mine(module_when(maker - 1, stack)))
            traits |= SITE_TRAIT_MAKER_MAY_BE_MINE;
    }
    if (stack_is_loaders(stack))
        traits |= SITE_TRAIT_LOADERS;
    else if (options.leaks == LEAKS_ALL || stack_may_be_mine(stack))
        traits |= SITE_TRAIT_MAY_BE_MINE;
    return __atomic_or_fetch(&stack_record(stack)->site_traits, traits, __ATOMIC_RELAXED);
}
