// Times the capture of warm 16-frame stacks, built with the runtime's own sources. There are 64
// of them, which branch apart at six depths. Prints nanoseconds for ours and _Unwind_Backtrace.
#include "base/hooks.h"
#include "session/session.h"
#include "stacks/depot.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum { FRAMES = 16, PATHS = 64 };

extern char __executable_start[], etext[];

// The layers above stacks are left out, and of the session only this is needed.
const struct hooks hooks;
struct runtime_options options;

void session_fail(const char *message)
{
    (void)message;
    abort();
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count)
{
    *(int *)count += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

static NOINLINE int ours(void)
{
    static struct recent_stacks recent;
    volatile stack_id id = depot_capture(&recent, CALLER("malloc"), WHOLE_STACK);
    return stack_record(id)->count;
}

static NOINLINE int theirs(void)
{
    int count = -1;
    _Unwind_Backtrace(count_frame, &count);
    return count;
}

static NOINLINE int nothing(void)
{
    return FRAMES;
}

static NOINLINE int descend(int depth, unsigned path, int (*capture)(void))
{
    volatile int frames;
    if (depth == 0) {
        frames = capture();
    } else if (depth % 2 && path & 1) {
        frames = descend(depth - 1, path >> 1, capture);
        __asm__ volatile("nop");  // keeps the two calls apart
    } else {
        frames = descend(depth - 1, path >> depth % 2, capture);
    }
    return frames;
}

static inline __attribute__((always_inline)) double nanoseconds_each(int (*capture)(void),
                                                                     int rounds)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int round = 0; round < rounds; round++) {
        if (descend(FRAMES - 5, round % PATHS, capture) != FRAMES)  // main and libc are the rest
            abort();
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / rounds;
}

int main(void)
{
    root = (struct root){.runtime_start = (uintptr_t)__executable_start,
                         .runtime_end = (uintptr_t)etext,
                         .page_bytes = getpagesize()};
    depot_start();
    double calls_alone = nanoseconds_each(nothing, 5000000);
    printf("%f ", nanoseconds_each(ours, 5000000) - calls_alone);
    printf("%f\n", nanoseconds_each(theirs, 100000) - calls_alone);
}
