#include "checkers/leaks/roots.h"

#include "base/glibc.h"
#include "base/lock.h"
#include "base/os.h"
#include "base/proc_files.h"
#include "base/text.h"
#include "lookup/code.h"
#include "lookup/slots.h"
#include "stacks/modules.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>

static struct {
    struct stack_bounds stack;
    uintptr_t descriptor;
} finished[256];
static struct stack_bounds regions[256];
static bool names_its_regions;  // Then no other shared memory is one.

void roots_note_thread_exit(void)
{
    static size_t next;
    struct stack_bounds stack = thread_own_stack();
    size_t at = 0;
    while (at < COUNT_OF(finished) && finished[at].descriptor != pthread_self())
        at++;
    at = at < COUNT_OF(finished) ? at : next++ % COUNT_OF(finished);
    finished[at].stack = stack;
    finished[at].descriptor = pthread_self();
}

static void replace_region(struct stack_bounds old, struct stack_bounds new)
{
    lock_acquire(LOCK_THREADS);
    size_t at = 0;
    while (at < COUNT_OF(regions) && (regions[at].low != old.low || regions[at].high != old.high))
        at++;
    if (at < COUNT_OF(regions))
        regions[at] = new;
    lock_release(LOCK_THREADS);
}

void roots_add_region(uintptr_t start, size_t bytes)
{
    names_its_regions = true;
    replace_region((struct stack_bounds){0}, (struct stack_bounds){start, start + bytes});
}

void roots_remove_region(uintptr_t start, size_t bytes)
{
    replace_region((struct stack_bounds){start, start + bytes}, (struct stack_bounds){0});
}

static struct stack_bounds dead_part_of_finished(size_t i)
{
    enum { IS_RELEASED = 0x20 };  // by a join, or because it was detached
    uintptr_t descriptor = finished[i].descriptor;
    struct stack_bounds stack = finished[i].stack;
    // Anything else may have been mapped there since.
    if (!descriptor || !in_runtime(glibc_thread_field(descriptor, THREAD_START_ROUTINE)))
        return (struct stack_bounds){0};
    if ((int)glibc_thread_field(descriptor, THREAD_TID) > 0)
        return (struct stack_bounds){0};
    // Until it is joined, the descriptor holds the thread's result.
    uintptr_t state = glibc_thread_field(descriptor, THREAD_CANCEL_STATE);
    return (struct stack_bounds){stack.low, state & IS_RELEASED ? stack.high : descriptor};
}

static struct visitor {
    const struct world *world;
    enum roots which;
    void (*scan)(uintptr_t start, uintptr_t end);
    long pagemap;  // A process that has changed user may not open it.
    bool has_skipped;
    struct stack_bounds dead[COUNT_OF(finished)];
} visitor;

static void scan_if_readable(uintptr_t start, uintptr_t end)
{
    for (uintptr_t next; start < end; start = next) {
        next = smaller(round_down(start, root.page_bytes) + root.page_bytes, end);
        if (os_can_read(start))
            visitor.scan(start, next);
    }
}

// Skips the part of a large range that has no pages, where the kernel can say (from Linux 6.7).
static uintptr_t first_populated(uintptr_t start, uintptr_t end)
{
    enum { PRESENT = 1 << 3, SWAPPED = 1 << 4 };
    struct {
        uint64_t start, end, categories;
    } found = {end, end, 0};
    struct {
        uint64_t size, flags, start, end, walk_end, found, most_found, most_pages;
        uint64_t inverted, all_of, any_of, returned;
    } query = {sizeof query,
               .start = start,
               .end = end,
               .found = (uintptr_t)&found,
               .most_found = 1,
               .most_pages = 1,
               .any_of = PRESENT | SWAPPED};
    return os(ioctl, visitor.pagemap, _IOWR('f', 16, query), &query) < 0 ? start : found.start;
}

enum memory { PRIVATE_MEMORY, SHARED_MEMORY, HUGE_BLOCK };

static void scan_written_pages(uintptr_t start, uintptr_t end, enum memory memory)
{
    enum { IS_GUARD = 58, IS_FILE = 61, IS_SWAPPED = 62 };
    static uint64_t entries[4096];
    size_t page = root.page_bytes;
    bool is_block = memory == HUGE_BLOCK;
    for (uintptr_t at = round_down(start, page); at < end;) {
        if (end - at > COUNT_OF(entries) * page &&
            (at = first_populated(at, round_up(end, page))) >= end)
            return;
        if (!is_block && span_at(at)) {
            at = round_down(at, GRANULE_BYTES) + GRANULE_BYTES;
            continue;
        }
        size_t count = smaller(COUNT_OF(entries), (round_up(end, page) - at) / page);
        bool is_known =
            os(pread64, visitor.pagemap, entries, count * 8, at / page * 8) == (long)count * 8;
        for (size_t i = 0; i < count && (is_block || !span_at(at)); i++, at += page) {
            bool is_files = memory != SHARED_MEMORY && entries[i] >> IS_FILE & 1;
            bool is_written = !is_known || (entries[i] >> IS_SWAPPED && !is_files &&
                                            !(entries[i] >> IS_GUARD & 1));
            if (is_written && (is_block || visitor.which != ROOTS_GLOBALS || module_at(at)))
                scan_if_readable(larger(at, start), smaller(at + page, end));
        }
    }
}

void roots_visit_written(uintptr_t start, uintptr_t end, void (*scan)(uintptr_t, uintptr_t))
{
    visitor.scan = scan;
    scan_written_pages(start, end, HUGE_BLOCK);
}

static struct stack_bounds dead_range(size_t i)
{
    if (i < COUNT_OF(finished))
        return visitor.dead[i];
    const struct held_thread *thread = &visitor.world->threads[i - COUNT_OF(finished)];
    // On a fiber or a signal stack, any of the thread's own stack may be live.
    return (struct stack_bounds){
        thread->stack.low,
        thread->sp - thread->stack.low <= thread->stack.high - thread->stack.low ? thread->sp : 0};
}

static void scan_mapping(uintptr_t start, uintptr_t end)
{
    while (start < end) {
        struct stack_bounds first = {end, end};
        for (size_t i = 0; i < COUNT_OF(finished) + visitor.world->count; i++) {
            struct stack_bounds dead = dead_range(i);
            if (dead.low < dead.high && dead.high > start && dead.low < first.low)
                first = dead;
        }
        if (start < first.low)
            scan_written_pages(start, first.low, PRIVATE_MEMORY);
        start = first.high;
    }
}

static bool is_ours(uintptr_t start)
{
    return metadata_begins_at(start) ||
           start - root.shadow_offset < root.shadowed_end / SHADOW_GRANULE;
}

// Reading a device's memory may have effects, and a session file has the addresses of findings.
static bool is_programs_data(const char *line, uintptr_t start)
{
    bool is_device = *text_after(line, " /sys/") ||
                     (*text_after(line, " /dev/") && !*text_after(line, " /dev/shm/") &&
                      !*text_after(line, " /dev/zero "));
    return *text_after(line, " /") && !is_device &&
           safe_load(start + offsetof(struct session_file, magic)) != SESSION_MAGIC;
}

// "START-END rwxp ..."
static void visit_line(const char *line)
{
    uintptr_t start = text_take_number(&line, 16);
    line++;
    uintptr_t end = text_take_number(&line, 16);
    // The kernel joins the runtime's zeroed data to whatever anonymous memory follows it.
    if (in_runtime(start))
        start = round_up(root.runtime_end, root.page_bytes);
    bool is_shared_memory = line[2] == 'w' && *text_after(line, " /dev/zero ");
    if (line[1] != 'r' || start >= end || end >> ADDRESS_BITS || *text_after(line, " [v") ||
        is_ours(start) ||
        (line[2] != 'w' && (code_with_page_at(start) || code_with_copy_at(start))))
        return;
    // Without it, every reserved page has to be read.
    if (visitor.pagemap < 0 && end - start > 16 * GB)
        visitor.has_skipped = true;
    else if (line[4] == 'p')
        scan_mapping(start, end);
    else if (is_shared_memory && visitor.which != ROOTS_GLOBALS && end - start < GB)
        scan_if_readable(start, end);
    else if (visitor.which == ROOTS_SHARED_TOO && !names_its_regions && line[2] == 'w' &&
             is_programs_data(line, start))
        scan_written_pages(start, end, SHARED_MEMORY);
}

bool roots_visit(const struct world *world, enum roots which,
                 void (*scan)(uintptr_t start, uintptr_t end))
{
    visitor.world = world;
    visitor.which = which;
    visitor.scan = scan;
    for (size_t i = 0; i < COUNT_OF(finished); i++)
        visitor.dead[i] = dead_part_of_finished(i);
    for (size_t i = 0; which != ROOTS_GLOBALS && i < COUNT_OF(regions); i++)
        scan_if_readable(regions[i].low, regions[i].high);
    visitor.has_skipped = false;
    visitor.pagemap = os(openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    return proc_visit_lines(AT_FDCWD, "/proc/thread-self/maps", visit_line) && !visitor.has_skipped;
}

void roots_close(void)
{
    os(close, visitor.pagemap);
}
