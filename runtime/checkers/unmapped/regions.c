// LOCK_QUARANTINE covers the tables. The program's own ranges are never unmapped under it: that can
// wait for another thread, through userfaultfd.
#include "checkers/unmapped/regions.h"

#include "base/lock.h"
#include "base/os.h"
#include "base/real.h"
#include "threads/thread.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_LIVE = 8192, MOST_RELEASED = 1024, MOST_HELD = 128 };
#define MOST_HELD_BYTES (4 * GB)

struct place {
    uintptr_t start, end;
};

static struct {
    struct region live[MOST_LIVE];          // from the top down, as the kernel hands out addresses
    struct region released[MOST_RELEASED];  // a ring
    struct place held[MOST_HELD];           // a ring, with empty places where one was vacated
} * tables;
static size_t live_count, released_count, next_held, held_bytes;

// A signal handler that interrupts a change to the tables does without them.
static THREAD_LOCAL bool is_inside;

static void leave(void)
{
    lock_release(LOCK_QUARANTINE);
    is_inside = false;
}

static bool enter(void)
{
    if (is_inside)
        return false;
    is_inside = true;
    lock_acquire(LOCK_QUARANTINE);
    if (!tables)
        tables = metadata_allocate(sizeof *tables);
    if (!tables)
        leave();
    return tables;
}

static uintptr_t end_of(uintptr_t start, size_t bytes)
{
    return round_up(smaller(start, ADDRESS_MASK) + smaller(bytes, ADDRESS_MASK), root.page_bytes);
}

static void give_up(struct place *place)
{
    // A system call that bypassed libc may have mapped something over it.
    if (place->end && !os_can_read(place->start))
        os(munmap, place->start, place->end - place->start);
    held_bytes -= place->end - place->start;
    *place = (struct place){0};
}

static void vacate(uintptr_t start, uintptr_t end)
{
    for (size_t i = 0; i < MOST_HELD && held_bytes; i++) {
        if (start < tables->held[i].end && tables->held[i].start < end)
            give_up(&tables->held[i]);
    }
}

// A held place counts against limits, and libc's own mappings cannot ask it to give way.
static bool may_hold(size_t bytes)
{
    return bytes <= MOST_HELD_BYTES / 2 && os_mapping_limit == SIZE_MAX && !os_maps_are_locked &&
           live_count < MOST_LIVE / 2;
}

static bool occupy(uintptr_t start, uintptr_t end, int how)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | how;
    return (uintptr_t)os(mmap, start, end - start, PROT_NONE, flags, -1, 0) == start;
}

static void add_held(uintptr_t start, uintptr_t end)
{
    struct place *place = &tables->held[next_held++ % MOST_HELD];
    give_up(place);
    for (size_t i = next_held; held_bytes + (end - start) > MOST_HELD_BYTES; i++)
        give_up(&tables->held[i % MOST_HELD]);
    *place = (struct place){start, end};
    held_bytes += end - start;
}

static void add_released(struct region region)
{
    tables->released[released_count++ % MOST_RELEASED] = region;
}

static size_t first_live_below(uintptr_t end)
{
    size_t low = 0, high = live_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tables->live[middle].start < end)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

DECLARE_REAL(memmove);

static void move_live(size_t to, size_t from)
{
    REAL(memmove)
    (&tables->live[to], &tables->live[from], (live_count - from) * sizeof(struct region));
    live_count += to - from;
}

static void insert_live(size_t at, struct region region)
{
    if (live_count == MOST_LIVE)
        return;
    move_live(at + 1, at);
    tables->live[at] = region;
}

// Takes a range out of the live regions, and into the released ones if `stack` is known. True if
// all of it was live, at addresses that the kernel chose.
static bool cut_live(uintptr_t start, uintptr_t end, stack_id stack)
{
    size_t first = first_live_below(end), last = first, covered = 0;
    for (; last < live_count && tables->live[last].end > start; last++) {
        struct region part = tables->live[last];
        part.start = larger(part.start, start);
        part.end = smaller(part.end, end);
        covered += part.is_placed ? 0 : part.end - part.start;
        part.released_stack = stack;
        part.released_thread = thread_number();
        if (stack)
            add_released(part);
    }
    if (first == last)
        return false;
    struct region above = tables->live[first], below = tables->live[last - 1];
    above.start = end;
    below.end = start;
    move_live(first, last);
    if (below.start < below.end)
        insert_live(first, below);
    if (above.start < above.end)
        insert_live(first, above);
    return covered == end - start;
}

void regions_note_mapped(uintptr_t start, size_t bytes, bool is_placed, stack_id stack)
{
    if (!stack || !enter())
        return;
    uintptr_t end = end_of(start, bytes);
    // The kernel found these addresses vacant, so whatever held them is gone.
    for (struct place *place = tables->held; held_bytes && place < tables->held + MOST_HELD;
         place++) {
        if (start < place->end && place->start < end) {
            held_bytes -= place->end - place->start;
            *place = (struct place){0};
        }
    }
    cut_live(start, end, 0);
    insert_live(first_live_below(end), (struct region){.start = start,
                                                       .end = end,
                                                       .mapped_stack = stack,
                                                       .mapped_thread = thread_number(),
                                                       .is_placed = is_placed});
    if (!may_hold(0))
        vacate(0, UINTPTR_MAX);
    leave();
}

bool regions_unmap(uintptr_t start, size_t bytes, stack_id stack)
{
    if (!load_acquire(&tables) || !bytes || start % root.page_bytes || bytes >> ADDRESS_BITS ||
        !enter())
        return false;
    uintptr_t end = end_of(start, bytes);
    bool is_whole = cut_live(start, end, stack);
    if (!is_whole)
        vacate(start, end);
    bool holds = is_whole && stack && may_hold(end - start);
    leave();
    if (!holds || !occupy(start, end, MAP_FIXED))
        return false;
    enter();
    add_held(start, end);
    leave();
    return true;
}

static void hold_if_vacant(uintptr_t start, uintptr_t end)
{
    if (may_hold(end - start) && occupy(start, end, MAP_FIXED_NOREPLACE))
        add_held(start, end);
}

void regions_note_moved(uintptr_t start, size_t bytes, stack_id stack)
{
    if (!load_acquire(&tables) || !enter())
        return;
    uintptr_t end = end_of(start, bytes);
    // Another thread may have been given the range since, and then its record must stay.
    bool is_vacant = os(msync, start, root.page_bytes, MS_ASYNC) != 0;
    if (is_vacant && cut_live(start, end, stack))
        hold_if_vacant(start, end);
    leave();
}

// The loader allocates a link map in dlopen, and frees it in dlclose.
void regions_note_unloaded(const struct module_record *module, const struct slot *link_map)
{
    struct region library = {
        .kind = REGION_KIND_LIBRARY,
        .start = round_down(module->start, root.page_bytes),
        .end = round_up(module->end, root.page_bytes),
        .mapped_stack = link_map->block->allocated_stack,
        .mapped_thread = link_map->block->allocated_thread,
        .released_stack =
            depot_capture(&this_thread->recent_stacks, CALLER("dlclose"), WHOLE_STACK),
        .released_thread = thread_number(),
    };
    if (!enter())
        return;
    add_released(library);
    hold_if_vacant(library.start, library.end);
    leave();
}

void regions_vacate(uintptr_t start, size_t bytes)
{
    if (load_acquire(&held_bytes) && enter()) {
        vacate(start, end_of(start, bytes));
        leave();
    }
}

bool regions_give_way(void)
{
    bool has_held = load_acquire(&held_bytes);
    regions_vacate(0, SIZE_MAX);
    return has_held;
}

bool regions_hold(uintptr_t address)
{
    for (size_t i = 0; load_acquire(&held_bytes) && i < MOST_HELD; i++) {
        if (tables->held[i].start <= address && address < tables->held[i].end)
            return true;
    }
    return false;
}

bool regions_find_released(uintptr_t address, struct region *found)
{
    size_t count = load_acquire(&released_count);
    for (size_t age = 1; age <= smaller(count, MOST_RELEASED); age++) {
        *found = tables->released[(count - age) % MOST_RELEASED];
        if (found->start <= address && address < found->end)
            return true;
    }
    return false;
}

void regions_help_out(bool *has_given_some)
{
    *has_given_some |= regions_give_way();
}
