#include "pausing/deadlines.h"

#include "base/newer_headers.h"
#include "base/os.h"
#include "base/real.h"

#include <linux/futex.h>
#include <poll.h>

enum { SECOND = 1000000000, MILLISECOND = 1000000 };

THREAD_LOCAL volatile struct timed_wait timed_wait;
bool sockets_have_timeouts;

DECLARE_REAL(clock_gettime);

int64_t monotonic_now(void)
{
    struct timespec time = {0};
    REAL(clock_gettime)(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

deadline deadline_in(long seconds, long nanoseconds)
{
    // Anything longer is for ever, and anything negative is refused.
    bool is_finite = (unsigned long)seconds <= INT32_MAX && (unsigned long)nanoseconds < 1UL << 60;
    return is_finite ? monotonic_now() + seconds * SECOND + nanoseconds : 0;
}

deadline deadline_after(const struct timespec *wait)
{
    if (!wait)
        return 0;
    return deadline_in((long)safe_load((uintptr_t)&wait->tv_sec),
                       (long)safe_load((uintptr_t)&wait->tv_nsec));
}

deadline deadline_of_sleep(clockid_t clock, int flags, const struct timespec *wait)
{
    bool counts_real_time = clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC ||
                            clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
    return counts_real_time && !(flags & TIMER_ABSTIME) ? deadline_after(wait) : 0;
}

struct timespec time_until(deadline end)
{
    int64_t left = end - monotonic_now();
    return left > 0 ? (struct timespec){left / SECOND, left % SECOND} : (struct timespec){0};
}

// The register of a system call's argument.
static long *argument(ucontext_t *context, unsigned index)
{
#ifdef __x86_64__
    static const uint8_t order[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8};
    return (long *)&context->uc_mcontext.gregs[order[index]];
#else
    return (long *)&context->uc_mcontext.regs[index];
#endif
}

// Only libc is known to have no more use for the registers that it gives to a system call.
static bool is_libcs(const ucontext_t *context)
{
    return in_libc(arch_registers_of(context).pc);
}

static deadline noted_deadline(const ucontext_t *context)
{
    enum { MOST_FRAME_BYTES = 512 };  // less than lies between a handler and what it interrupted
    bool is_this_call = timed_wait.frame - arch_registers_of(context).sp < MOST_FRAME_BYTES;
    return is_this_call && is_libcs(context) ? timed_wait.end : 0;
}

enum timeout_form {
    NO_TIMEOUT,
    MILLISECONDS,
    TIMESPEC,
    COUNTED_DOWN,  // a timespec in which the kernel has left the rest
    FOR_RECEIVING,
    FOR_SENDING,
};

static struct timeout {
    enum timeout_form form;
    unsigned argument;
} timeout_of(long number)
{
    switch (number) {
#ifdef SYS_poll
    case SYS_poll:
        return (struct timeout){MILLISECONDS, 2};
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (struct timeout){MILLISECONDS, 3};
    case SYS_nanosleep:
        return (struct timeout){TIMESPEC, 0};
    case SYS_clock_nanosleep:
    case SYS_rt_sigtimedwait:
        return (struct timeout){TIMESPEC, 2};
    case SYS_epoll_pwait2:
    case SYS_futex:
    case SYS_semtimedop:
        return (struct timeout){TIMESPEC, 3};
    case SYS_ppoll:
        return (struct timeout){COUNTED_DOWN, 2};
    case SYS_pselect6:
        return (struct timeout){COUNTED_DOWN, 4};
    case SYS_accept:
    case SYS_accept4:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmmsg:
    case SYS_recvmsg:
    case SYS_splice:
        return (struct timeout){FOR_RECEIVING, 0};
    case SYS_connect:
    case SYS_sendfile:
    case SYS_sendmmsg:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_write:
    case SYS_writev:
        return (struct timeout){FOR_SENDING, 0};
    default:
        return (struct timeout){NO_TIMEOUT, 0};
    }
}

deadline deadline_of_system_call(long number, const long *arguments)
{
    struct timeout timeout = timeout_of(number);
    long given = arguments[timeout.argument];
    if (number == SYS_clock_nanosleep)
        return deadline_of_sleep((clockid_t)arguments[0], (int)arguments[1], (void *)given);
    if (number == SYS_futex && (arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT)
        return 0;  // The others take a moment, not a span.
    if (timeout.form == MILLISECONDS)
        return deadline_in_milliseconds((int)given);
    if (timeout.form == TIMESPEC)
        return deadline_after((void *)given);
    return timeout.form >= FOR_RECEIVING ? deadline_of_socket() : 0;
}

// A socket's time-out is no argument, so the rest of it is waited out here. Returns the call's
// result, or 0 if the call is to be made again.
static long await_socket(long fd, bool receives, int64_t start, uint64_t blocked)
{
    struct timeval limit = {0};
    os(getsockopt, fd, SOL_SOCKET, receives ? SO_RCVTIMEO : SO_SNDTIMEO, &limit,
       &(socklen_t){sizeof limit});
    if ((!limit.tv_sec && !limit.tv_usec) || limit.tv_sec > INT32_MAX)
        return 0;
    sockets_have_timeouts = true;  // It may be an inherited one.
    struct timespec rest = time_until(start + limit.tv_sec * SECOND + limit.tv_usec * 1000);
    struct pollfd socket = {.fd = (int)fd, .events = receives ? POLLIN : POLLOUT};
    os_restore_signals(blocked);
    long ready = os(ppoll, &socket, 1, &rest);
    return ready == 0 ? -EAGAIN : ready == -EINTR ? -EINTR : 0;
}

static void take_off_time_held(struct timespec *rest, int64_t since)
{
    if (rest && since && rest->tv_sec <= INT32_MAX)
        *rest = time_until(since + rest->tv_sec * SECOND + rest->tv_nsec);
}

void deadlines_resume_call(ucontext_t *context, struct ended_call *call, uint64_t blocked,
                           int64_t held_since)
{
    static THREAD_LOCAL struct timespec rest;  // The program's own request may be read-only.
    struct timeout timeout = timeout_of(call->number);
    deadline end = noted_deadline(context);
    if (timeout.form >= FOR_RECEIVING) {
        int64_t start = end ? end : monotonic_now();
        *call->result =
            await_socket(call->arguments[0], timeout.form == FOR_RECEIVING, start, blocked);
        if (!*call->result && call->number == SYS_splice)  // Either end may be the socket.
            *call->result = await_socket(call->arguments[2], false, start, blocked);
        if (*call->result == -EAGAIN && call->number == SYS_connect)
            *call->result = -EINPROGRESS;
        if (*call->result)
            return;
    }
    arch_restart_call(context, call);
    long *given = argument(context, timeout.argument);
    if (timeout.form == COUNTED_DOWN) {
        take_off_time_held((struct timespec *)*given, held_since);
    } else if (end && timeout.form == MILLISECONDS) {
        struct timespec left = time_until(end);
        *given = left.tv_sec * 1000 + (left.tv_nsec + MILLISECOND - 1) / MILLISECOND;
    } else if (end && timeout.form == TIMESPEC) {
        rest = time_until(end);
        *given = (long)&rest;
    } else if (call->number == SYS_clock_nanosleep && !(call->arguments[1] & TIMER_ABSTIME) &&
               call->arguments[3] && is_libcs(context)) {
        *given = call->arguments[3];  // where the kernel has noted the rest
    }
}
