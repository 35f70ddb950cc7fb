#include "heap/guarded.h"

#include "base/fill.h"
#include "base/glibc.h"
#include "base/os.h"
#include "heap/backend.h"
#include "heap/locking.h"
#include "heap/mirror.h"
#include "heap/policy.h"

#include <sys/mman.h>

static size_t open_bytes;  // of live blocks, and of open slots that wait for one
static size_t reserved_bytes;

struct span_record *guarded_new_span(unsigned size_class, size_t previous_bytes)
{
    size_t page = root.page_bytes, data_bytes = class_units(size_class) * page;
    size_t most = round_up(smaller(64 * MB, os_mapping_limit / 64 + 1), GRANULE_BYTES);
    size_t bytes = smaller(larger(2 * previous_bytes, GRANULE_BYTES), most);
    // Under a limit, most of it stays the program's.
    if (reserved_bytes + bytes > os_mapping_limit / 8)
        return NULL;
    uintptr_t mapping = os_map_aligned(bytes, GRANULE_BYTES, 0, backend->protection, MAP_NORESERVE);
    if (!mapping)
        return NULL;
    if (backend->protection != PROT_NONE)
        os(madvise, mapping, bytes, MADV_NOHUGEPAGE);
    struct span_record *span = NULL;
    if (!backend->adopt || backend->adopt(mapping, bytes)) {
        span = span_add(&(struct span_record){
            .kind = SPAN_KIND_GUARDED,
            .size_class = size_class,
            .has_guards = true,
            .mapping = mapping,
            .mapping_bytes = bytes,
            .first_slot = mapping + page,
            .slot_bytes = data_bytes + page,
            .data_bytes = data_bytes,
            .slot_count = (bytes - page) / (data_bytes + page),
        });
    }
    if (span)
        reserved_bytes += bytes;
    else
        os(munmap, mapping, bytes);
    return span;
}

static bool is_empty(struct span_record *span)
{
    for (size_t number = 0; number < span->slots_carved; number++) {
        uint8_t state = slot_number(span, number).block->state;
        if (state != BLOCK_STATE_UNUSED && state != BLOCK_STATE_RECYCLED)
            return false;
    }
    return true;
}

bool guarded_unmap_empty_spans(void)
{
    size_t before = reserved_bytes;
    FOR_EACH_SPAN (span) {
        size_t bytes = span->mapping_bytes;
        if (span->kind == SPAN_KIND_GUARDED && bytes && glibc_has_one_thread() && is_empty(span)) {
            pools_forget_span(span);
            span_remove(span);
            os(munmap, span->mapping, bytes);
            reserved_bytes -= bytes;
        }
    }
    return reserved_bytes < before;
}

// Its span may have been unmapped since it was pooled.
static struct packed_slot take_mapped(struct thread *thread, enum pool pool, unsigned size_class)
{
    for (;;) {
        struct packed_slot slot = pool_take(&heap_of(thread)->cache, pool, size_class);
        if (likely(slot_at(address_of(slot)).block == slot.block))
            return slot;
    }
}

static int mappings_per_block(void)
{
    enum { OF_A_LOCKED_RANGE = 2 };
    return locking_has_begun ? OF_A_LOCKED_RANGE : backend->mappings_per_block;
}

uintptr_t guarded_place(uintptr_t data, size_t data_bytes, size_t room, size_t alignment)
{
    return options.guard_before ? round_up(data, alignment)
                                : round_down(data + data_bytes - room, alignment);
}

// The last eighth of each budget is kept for sites that have had few guards.
static enum outcome claim_budget(struct thread *thread, stack_id stack, size_t bytes)
{
    size_t after = open_bytes + bytes, limit = options.memory_limit;
    if (after > limit || session->memory_is_low ||
        (after > limit - limit / 8 && !policy_site_is_due(thread, stack)))
        return OUTCOME_MEMORY_LIMIT;
    int mappings = mappings_per_block();
    if (mappings && ((mappings_are_scarce() && !policy_site_is_due(thread, stack)) ||
                     !mappings_claim(mappings)))
        return OUTCOME_MAPPING_LIMIT;
    add_atomically(&open_bytes, bytes);
    return OUTCOME_GUARDED;
}

static void return_budget(size_t bytes)
{
    ASSERT(open_bytes >= bytes);
    add_atomically(&open_bytes, -bytes);
    mappings_return(mappings_per_block());
}

static uintptr_t open_new_slot(struct thread *thread, stack_id stack, unsigned size_class,
                               enum outcome *outcome)
{
    size_t bytes = class_units(size_class) * root.page_bytes;
    *outcome = claim_budget(thread, stack, bytes);
    if (*outcome != OUTCOME_GUARDED)
        return 0;
    struct packed_slot slot = take_mapped(thread, POOL_CLOSED, size_class);
    if (slot.block && backend->open(address_of(slot), bytes)) {
        if (locking_admit(address_of(slot), bytes))
            return address_of(slot);
        backend->close(address_of(slot), bytes);
    }
    if (slot.block)
        pool_put(&heap_of(thread)->cache, POOL_CLOSED, slot);
    return_budget(bytes);
    *outcome =
        slot.block && backend->mappings_per_block ? OUTCOME_MAPPING_LIMIT : OUTCOME_MEMORY_LIMIT;
    return 0;
}

struct placement guarded_take(struct thread *thread, stack_id stack, size_t room, size_t alignment,
                              enum outcome *outcome)
{
    size_t page = root.page_bytes;
    unsigned size_class = class_for(guarded_data_bytes(room, alignment) >> __builtin_ctzl(page));
    *outcome = OUTCOME_GUARDED;
    uintptr_t slot = locking_has_begun ? 0 : address_of(take_mapped(thread, POOL_OPEN, size_class));
    // A page that has moved is in no TLB: start the walk for the next allocation now.
    struct packed_slot next = pool_peek(&heap_of(thread)->cache, POOL_OPEN, size_class);
    if (next.block) {
        uintptr_t edge = address_of(next) + (options.guard_before ? 0 : page - 128);
        __builtin_prefetch((void *)edge, 1);
        __builtin_prefetch((void *)(edge + 64), 1);
        __builtin_prefetch(next.block, 1);
    }
    bool is_fresh = !slot;
    if (is_fresh && !(slot = open_new_slot(thread, stack, size_class, outcome)))
        return (struct placement){0};
    uintptr_t start = guarded_place(slot, class_units(size_class) * page, room, alignment);
    return (struct placement){slot_of(slot), start, is_fresh};
}

// Programs free in bursts and then allocate as much again, so pages are kept for a while.
static bool wants_spare_pages(unsigned size_class, size_t bytes)
{
    size_t most =
        size_class == 1 ? options.memory_limit / 2 : smaller(16 * MB, options.memory_limit / 64);
    return pool_shared_slots(POOL_OPEN, size_class) * bytes < most && !session->memory_is_low;
}

static bool hand_pages_on(struct thread *thread, struct slot slot)
{
    unsigned size_class = slot.span->size_class;
    if (!backend->move || locking_has_begun ||
        !wants_spare_pages(size_class, slot.span->data_bytes))
        return false;
    struct packed_slot heir = take_mapped(thread, POOL_CLOSED, size_class);
    bool moved = heir.block && backend->move(slot.address, address_of(heir), slot.span->data_bytes);
    if (moved && shadow_is_kept)
        shadow_fill(address_of(heir), slot.span->data_bytes, POISON_SPARE_PAGES);
    if (heir.block)
        pool_put(&heap_of(thread)->cache, moved ? POOL_OPEN : POOL_CLOSED, heir);
    return moved;
}

static void close_slot(struct slot slot, size_t bytes)
{
    if (likely(slot.span->has_guards))
        backend->close(slot.address, bytes);
    else
        os(madvise, slot.address, bytes, MADV_DONTNEED);
}

// What inserted checks look for. More would cost memory, which this quarantine does not count.
static void fill_first_page(struct slot slot)
{
    uintptr_t start = block_start(slot);
    if (options.inserts_checks && os_can_read(start))
        fill(start, smaller(block_size(slot), root.page_bytes), REDZONE_BYTE);
}

void guarded_retire(struct thread *thread, struct slot slot)
{
    // Record first: another thread can fault the moment the pages are gone.
    store_release(&slot.block->state, BLOCK_STATE_FREED);
    if (!hand_pages_on(thread, slot)) {
        close_slot(slot, slot.span->data_bytes);
        if (unlikely(!slot.span->has_guards))
            fill_first_page(slot);
        return_budget(slot.span->data_bytes);
    }
    if (shadow_is_kept)
        mirror_sweep_guarded(slot.span->slot_bytes);
    quarantine_put(thread, slot.span->size_class == 1 ? QUEUE_GUARDED_SMALL : QUEUE_GUARDED_LARGE,
                   slot, slot.span->slot_bytes);
}

void guarded_recycle(struct thread *thread, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        __builtin_prefetch(batch->slots[i].block, 1);
    for (size_t i = 0; i < batch->count; i++) {
        struct slot slot = slot_of(address_of(batch->slots[i]));
        if (unlikely(slot.block->flags & BLOCK_WAS_EXCUSED))
            close_slot(slot, slot.span->slot_bytes);
        slot.block->state = BLOCK_STATE_RECYCLED;
        pool_put(&heap_of(thread)->cache, POOL_CLOSED, batch->slots[i]);
    }
}
