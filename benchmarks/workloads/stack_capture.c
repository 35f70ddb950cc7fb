// Times the capture of warm 16-frame stacks, built with the runtime's own sources. There are 64
// of them, which branch apart at six depths. Prints nanoseconds for ours and _Unwind_Backtrace.
#include "heap/span.h"
#include "python/interpreter.h"
#include "session/session.h"
#include "stacks/depot.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum { FRAMES = 16, PATHS = 64 };

struct root root;
struct runtime_options options;
__typeof__(python) python;
void *real_memcpy;
struct archive_index *archive_index;
extern char __executable_start[], etext[];

// The rest of the runtime is left out. Only the first of these is ever called here.
void python_notice_module(const struct module_record *module, const Elf64_Phdr *segments,
                          size_t count)
{
    (void)module, (void)segments, (void)count;
}

#define NEVER_CALLED(name) __asm__(".globl " #name "\n.set " #name ", session_fail")
NEVER_CALLED(callers_forget);
NEVER_CALLED(idle_bits_bytes);
NEVER_CALLED(mixed_stack_of);
NEVER_CALLED(mixed_stack_position);
NEVER_CALLED(mixed_stack_into_event);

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
