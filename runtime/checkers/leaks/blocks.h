// The blocks that a scan is about: the heap's, and the foreign ones, which get a record for as long
// as it takes. A scan keeps its notes in the fields of a record that only a freed block needs.
#pragma once

#include "base/arch.h"
#include "lookup/slots.h"
#include "stacks/depot.h"

#define COLOUR(slot) (slot).block->freed_thread
#define INDEX(slot) (slot).block->freed_stack

extern struct foreign_slots {
    size_t count;
    uintptr_t *starts;  // in order
    struct block_record *records;
    struct span_record span;  // stands in for one
} foreign_slots;

// Returns how many blocks there can be, or 0 if there is no memory.
size_t blocks_begin(void);
// Keeps the flags that the scan has set.
void blocks_end(void);

NOINLINE struct slot foreign_slot_holding(uintptr_t address);

NOINLINE struct slot foreign_slot_at(uintptr_t start);

// For one that is known to be there.
INLINE struct slot block_starting_at(uintptr_t start)
{
    return span_at(start) ? slot_of(start) : foreign_slot_at(start);
}

// It reads no record of the heap's.
INLINE struct slot any_slot_at(uintptr_t address)
{
    struct slot slot = address ? slot_at(address) : (struct slot){0};
    return unlikely(foreign_slots.count) && !slot.span ? foreign_slot_holding(address) : slot;
}

// A pointer just past the end keeps a block alive too.
INLINE bool block_is_kept_by(struct slot slot, uintptr_t address)
{
    return slot.block->state == BLOCK_STATE_LIVE && address - block_start(slot) <= block_size(slot);
}

// The top bits may hold a tag.
INLINE struct slot block_pointed_at(uintptr_t word)
{
    struct slot slot = any_slot_at(word & ADDRESS_MASK);
    return slot.span && block_is_kept_by(slot, word & ADDRESS_MASK) ? slot : (struct slot){0};
}

// From the start of a block, which under --align 1 is not that of a word.
#define FOR_EACH_POINTER(at, target, start, end)                           \
    for (uintptr_t at = (start); at + sizeof at <= (end); at += sizeof at) \
        for (struct slot target = block_pointed_at(safe_load(at)); target.span; target.span = NULL)

// Goes through the heap's spans, and then the foreign blocks.
struct block_cursor {
    struct slot slot;
    struct block_record *end;
};

NOINLINE struct block_cursor blocks_after_span(struct span_record *span);

INLINE void blocks_step(struct slot *slot)
{
    slot->block++;
    slot->address += slot->span->slot_bytes;
}

INLINE bool blocks_find_live(struct block_cursor *cursor)
{
    for (struct slot *slot = &cursor->slot; slot->span;) {
        if (unlikely(slot->block == cursor->end)) {
            *cursor = blocks_after_span(slot->span);
        } else if (slot->block->state != BLOCK_STATE_LIVE) {
            blocks_step(slot);
        } else {
            if (unlikely(slot->span == &foreign_slots.span))
                slot->address = foreign_slots.starts[slot->block - foreign_slots.records];
            return true;
        }
    }
    return false;
}

#define FOR_EACH_LIVE_BLOCK(each)                                                   \
    for (struct block_cursor at_ = blocks_after_span(NULL); blocks_find_live(&at_); \
         blocks_step(&at_.slot))                                                    \
        for (struct slot each = at_.slot; each.span; each.span = NULL)

// Calls `scan` with the parts of a range that are in no foreign block.
void blocks_scan_outside(uintptr_t start, uintptr_t end, void (*scan)(uintptr_t, uintptr_t));

// The SITE_TRAITs that say whose a block is. Needs no scan.
NOINLINE unsigned blocks_classify(stack_id stack);

INLINE unsigned traits_of(stack_id stack)
{
    unsigned traits = stack_record(stack)->site_traits;
    return likely(traits & SITE_TRAIT_OWNER_IS_KNOWN) ? traits : blocks_classify(stack);
}
