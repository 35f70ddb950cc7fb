// A signal of ours ends a wait, and the call that takes its place must end when the first would
// have. The kernel does not say when that is, so interceptors note it.
#pragma once

#include "base/arch.h"

#include <sys/socket.h>
#include <time.h>

// In nanoseconds of CLOCK_MONOTONIC. 0 is none.
typedef int64_t deadline;

struct timed_wait {
    deadline end;
    uintptr_t frame;  // of the interceptor, as a handler may make other calls meanwhile
};

extern THREAD_LOCAL volatile struct timed_wait timed_wait;
extern bool sockets_have_timeouts;

#define WITH_DEADLINE(when, call)                                 \
    ({                                                            \
        timed_wait.end = (when);                                  \
        timed_wait.frame = (uintptr_t)__builtin_frame_address(0); \
        __auto_type returned = (call);                            \
        timed_wait.end = 0;                                       \
        returned;                                                 \
    })

int64_t monotonic_now(void);
deadline deadline_in(long seconds, long nanoseconds);
// `wait` may be NULL or wild.
deadline deadline_after(const struct timespec *wait);
deadline deadline_of_sleep(clockid_t clock, int flags, const struct timespec *wait);
deadline deadline_of_system_call(long number, const long *arguments);
// Zero once it has passed.
struct timespec time_until(deadline end);

INLINE deadline deadline_in_milliseconds(int timeout)
{
    return timeout > 0 ? deadline_in(0, timeout * 1000000L) : 0;
}

// Only the start. The socket's own time-out is added if the call is ever interrupted.
INLINE deadline deadline_of_socket(void)
{
    return unlikely(sockets_have_timeouts) ? monotonic_now() : 0;
}

INLINE void deadlines_note_option(int level, int name)
{
    if (level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO))
        sockets_have_timeouts = true;
}

// For the end of the handler: a call that failed with EINTR goes on for what is left of its time.
// `blocked` is the signal mask that it waited under. `held_since` is 0 if it is not known.
void deadlines_resume_call(ucontext_t *context, struct ended_call *call, uint64_t blocked,
                           int64_t held_since);
