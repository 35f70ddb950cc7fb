#include "checkers/inserted/patching.h"

#include "base/detours.h"
#include "base/fill.h"
#include "base/os.h"
#include "checkers/inserted/sites.h"
#include "checkers/inserted/slow_path.h"
#include "session/session.h"

#include <sys/mman.h>

enum { READ_EXECUTE = PROT_READ | PROT_EXEC };
#define REACH (2 * GB - MB)

unsigned patching_count;

// Without ever losing the right to execute, which a sandbox may not give back.
static bool open_for_writing(uintptr_t start, size_t bytes)
{
    return os(mprotect, start, bytes, READ_EXECUTE | PROT_WRITE) == 0;
}

bool patching_is_allowed(void)
{
    uintptr_t page = round_down((uintptr_t)patching_is_allowed, CODE_PAGE);
    return SLOW_PATH && open_for_writing(page, CODE_PAGE) &&
           os(mprotect, page, CODE_PAGE, READ_EXECUTE) == 0;
}

// 0 lets the kernel choose.
static uintptr_t reserve_at(const struct code *code, uintptr_t wanted)
{
    size_t bytes = code->prepared.area_bytes;
    long got = os(mmap, wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (got < 0)
        return 0;
    uintptr_t end = got + bytes;
    bool blocks_the_stack = end <= root.arguments && root.arguments - end < 120 * MB;
    if (larger(end, code->end) - smaller(got, code->start) < REACH && !blocks_the_stack)
        return got;
    os(munmap, got, bytes);
    return 0;
}

static uintptr_t reserve(const struct code *code, uintptr_t preferred)
{
    enum { STEP = 32 * MB };
    uintptr_t area = reserve_at(code, preferred);
    for (size_t distance = REACH - STEP; !area && distance >= STEP; distance -= STEP) {
        if (code->start > distance)
            area = reserve_at(code, code->start - round_down(distance, CODE_PAGE));
        if (!area)
            area = reserve_at(code, code->start + round_down(distance, CODE_PAGE));
    }
    return area;
}

static bool adjust_links(const struct prepared_code *prepared, long fd, uintptr_t area, long moved)
{
    size_t count = prepared->area_link_count + prepared->text_link_count;
    long links =
        os(mmap, 0, count * sizeof(uint32_t), PROT_READ, MAP_PRIVATE, fd, prepared->links_at);
    for (size_t i = 0; links >= 0 && i < count; i++) {
        uintptr_t link = area + ((const uint32_t *)links)[i];
        if (i < prepared->area_link_count)
            *(loose_half *)link -= moved;
        else
            *(loose_half *)(link + prepared->text_at) += moved;
    }
    return links >= 0 && os(munmap, links, count * sizeof(uint32_t)) == 0;
}

static bool fill_area(struct code *code, long fd, uintptr_t area, long moved)
{
    const struct prepared_code *prepared = &code->prepared;
    size_t bytes = prepared->area_bytes;
    int flags = MAP_PRIVATE | MAP_FIXED, writable = READ_EXECUTE | PROT_WRITE;
    // The file system may forbid execution.
    bool is_mapped = os(mmap, area, bytes, moved ? writable : READ_EXECUTE, flags, fd, 0) >= 0;
    if (!is_mapped && (os(mmap, area, bytes, writable, flags | MAP_ANONYMOUS, -1) < 0 ||
                       os(pread64, fd, area, bytes, 0) != (long)bytes))
        return false;
    code->is_as_in_file = is_mapped && !moved;
    if ((moved && !adjust_links(prepared, fd, area, moved)) ||
        (!code->is_as_in_file && os(mprotect, area, bytes, READ_EXECUTE) < 0) ||
        os(mmap, area, CODE_PAGE, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1) < 0)
        return false;
    *(struct area_head *)area =
        (struct area_head){SLOW_PATH, repeated(options.fill), code->key, code->text};
    return true;
}

bool patching_map(struct code *code, long fd, uintptr_t bias)
{
    uintptr_t preferred = bias + code->prepared.area_start, area = reserve(code, preferred);
    code->text = bias + code->prepared.text.start;
    if (area && !fill_area(code, fd, area, (long)(area - preferred))) {
        os(munmap, area, code->prepared.area_bytes);
        return false;
    }
    store_release(&code->area, area);
    return area;
}

void patching_unmap(struct code *code)
{
    uintptr_t area = code->area;
    store_release(&code->area, 0);
    if (area)
        os(munmap, area, code->prepared.area_bytes);
}

// The text is written rather than mapped, so that /proc/self/maps still names the module's file.
bool patching_apply(struct code *code)
{
    enum { POPULATE_WRITE = 23 };  // Linux 5.14
    const struct prepared_code *prepared = &code->prepared;
    struct text_range pages = code_pages(code);
    if (!open_for_writing(pages.start, pages.bytes))
        return false;
    code->is_patched = code->is_sealed = true;
    patching_count++;
    os(madvise, pages.start, pages.bytes, POPULATE_WRITE);
    REAL(memcpy)((void *)code->text, code_patched_bytes(code, code->text), prepared->text.bytes);
    os(mprotect, pages.start, pages.bytes, READ_EXECUTE);
    detours_renew();
    // The stored text is hardly read again, and its pages would count as the process's.
    uintptr_t stored = round_up((uintptr_t)code_patched_bytes(code, code->text), CODE_PAGE);
    if (code->is_as_in_file)
        os(madvise, stored, code->area + prepared->area_bytes - stored, MADV_DONTNEED);
    // Where the processor has protection keys, this makes a read fault.
    for (size_t i = 0; i < SEALED_RANGES && prepared->sealed[i].bytes; i++)
        os(mprotect, code->text - prepared->text.start + prepared->sealed[i].start,
           prepared->sealed[i].bytes, PROT_EXEC);
    return true;
}

// The copy stays, for the threads that are in it. They leave it at their next call or return.
void patching_undo(struct code *code)
{
    struct text_range pages = code_pages(code);
    if (!code->is_patched)
        return;
    code->is_patched = false;
    os_drop_pages(pages.start, pages.bytes);
    os(mprotect, pages.start, pages.bytes, READ_EXECUTE);
}

// A byte at a time, so that a thread which runs it meanwhile finds it whole.
static void set_probe(struct place place, uint8_t value, bool takes_any)
{
    enum { IF_EQUAL = 0x84, IF_ABOVE_OR_EQUAL = 0x83, OVER_THE_HIT = 6 };
    uint8_t *start = (uint8_t *)place.start, *end = (uint8_t *)place.end;
    if (place.stretch == STRETCH_KEEPING_CHECK) {
        start[KEEPING_HIT_AT - 1] = takes_any ? 0 : OVER_THE_HIT;
        start[KEEPING_VALUE_AT] = -value;
    } else {
        end[-5] = takes_any ? IF_ABOVE_OR_EQUAL : IF_EQUAL;
        end[-7] = takes_any ? 0 : value;
    }
}

static void set_probes(const struct code *code, bool of_watches, uint8_t value, bool takes_any)
{
    enum { SHORTEST_PROBE = 9 };
    const struct position *positions = (const void *)(code->area + code->prepared.positions_at);
    uintptr_t start = code->area + CODE_PAGE;
    size_t bytes = code->prepared.area_bytes - CODE_PAGE;
    if (!open_for_writing(start, bytes))
        return;
    for (size_t i = 0; i < code->prepared.position_count; i++) {
        uintptr_t copy = code->area + positions[i].copy;
        struct place place = {positions[i].stretch, copy, copy + positions[i].bytes, 0};
        if (positions[i].bytes < SHORTEST_PROBE || place.stretch == STRETCH_FILL)
            continue;
        const struct checked_access *access = (const void *)(stub_of_check(place) + STUB_ACCESS_AT);
        if ((access->use == USE_WATCH) == of_watches)
            set_probe(place, value,
                      of_watches ? site_begins_noting(stub_of_check(place)) : takes_any);
    }
    os(mprotect, start, bytes, READ_EXECUTE);
}

void patching_set_exact(const struct code *code, bool is_exact)
{
    set_probes(code, false, REDZONE_BYTE, is_exact);
}

void patching_set_fill(const struct code *code)
{
    static const uint8_t fills[] = {FILLS};
    if (options.fill && options.fill != fills[0])
        set_probes(code, true, options.fill, false);
}

void patching_set_noting(uintptr_t copy, bool is_noting)
{
    struct place place = code_place(code_with_copy_at(copy), copy);
    uintptr_t start = round_down(place.start, CODE_PAGE);
    if (!open_for_writing(start, place.end - start))
        return;
    set_probe(place, options.fill, is_noting);
    os(mprotect, start, place.end - start, READ_EXECUTE);
}
