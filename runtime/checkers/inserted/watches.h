// The slow path's part in the experiment: it fills large frames, and tells when a watch has met the
// fill. It calls nothing, and may be abandoned and begun anew at any instruction.
#pragma once

#include "base/os.h"
#include "base/process.h"
#include "checkers/inserted/searches.h"
#include "checkers/inserted/slow_path.h"

INLINE void fill_with_no_call(uintptr_t start, size_t bytes, uint8_t byte)
{
    __asm__ volatile("rep stosb" : "+D"(start), "+c"(bytes) : "a"(byte) : "memory");
}

INLINE void fill_frame(const struct slow_frame *frame, uint8_t byte)
{
    enum { LARGEST_FRAME = 8 * MB };
    const struct checked_access *access = slow_frame_access(frame);
    uintptr_t base = frame->registers[access->base];
    size_t above = access->extent == WATCHED_SIZED_FRAME ? frame->registers[access->index]
                                                         : (size_t)access->displacement;
    uintptr_t start = base - access->mask, end = base + above;
    start += access->extent == WATCHED_FAKE_FRAME ? sizeof(struct frame_header) : 0;
    if (!base || above > LARGEST_FRAME)
        return;
    size_t part = smaller(end - start, FILLED_FRAME_BYTES);
    fill_with_no_call(start, part, byte);
    if (end - start > part)
        fill_with_no_call(end - part, part, byte);
}

// A trap must not be fatal. But libc blocks every signal at times, and a vfork child, or a bare
// system call, may have taken our handler away.
INLINE bool may_trap(void)
{
    uint64_t blocked = 0;
    os(rt_sigprocmask, SIG_BLOCK, 0, &blocked, KERNEL_SIGSET_BYTES);
    struct kernel_action action = {0};
    os(rt_sigaction, SIGSEGV, 0, &action, KERNEL_SIGSET_BYTES);
    return !(blocked >> (SIGSEGV - 1) & 1) && in_runtime((uintptr_t)action.handler) &&
           process_is_own();
}

// True if the signal's handler has something to do: a sighting, or else the watch must be changed.
INLINE bool watch_needs_trap(struct slow_frame *frame, const struct area_head *head)
{
    const struct checked_access *access = slow_frame_access(frame);
    uintptr_t stub = frame->return_address - STUB_JUMP_AT;
    struct watch_site *site = site_of_stub(stub, false);
    bool is_load = access->extent <= WATCHED_LOW_HALF;
    enum site_state state = site ? load_acquire(&site->state) : SITE_STATE_WATCHED;
    bool is_noting = site && site_is_noting[site - watch_sites];
    frame->bytes = 0;
    if (state == SITE_STATE_CLEARED)
        return is_noting && may_trap();

    struct search search = {head->fill, state == SITE_STATE_SUSPECT ? site : NULL, 0, 0};
    if (is_load) {
        uintptr_t start = access->base == NO_REGISTER ? head->text : frame->registers[access->base];
        if (access->index != NO_REGISTER)
            start += frame->registers[access->index] << access->scale_shift;
        search_load(&search, (const uint8_t *)start + access->displacement, access->bytes,
                    access->extent == WATCHED_LOW_HALF);
    } else {
        search_call(&search, access, frame->registers);
    }
    if (!search.bytes || !(site = site ? site : site_of_stub(stub, true)))
        return false;
    frame->start = search.start;
    frame->bytes = site_wants_sighting(site) ? search.bytes : 0;
    return (frame->bytes || (search.suspect && is_load && !is_noting)) && may_trap();
}
