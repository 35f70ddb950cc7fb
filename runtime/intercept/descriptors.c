// The calls that close, copy or ask about a descriptor. To the program, the move backend's
// descriptor and the placeholders of --stale-handles are numbers that are not open.
#include "base/newer_headers.h"
#include "base/real.h"
#include "checkers/descriptors/closes.h"
#include "checkers/descriptors/parking.h"
#include "checkers/hostile/schedule.h"
#include "checkers/unmapped/calls.h"
#include "heap/backend.h"
#include "intercept/checks.h"
#include "intercept/forks.h"
#include "intercept/pages.h"
#include "intercept/questions.h"
#include "pausing/deadlines.h"
#include "stacks/callers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel then gives its usual answer for a closed descriptor.
static int hidden(int fd)
{
    return fd == userfault_fd || descriptor_is_parked(fd) ? -1 : fd;
}

static int vacated(int fd)
{
    if (fd == userfault_fd && fd >= 0)
        userfault_step_aside();
    return fd;
}

DECLARE_REAL(close);
INTERCEPTOR(int, close, int fd)
{
    schedule_point(RETURN_ADDRESS);
    struct closing closing = closes_begin(CALLER("close"), fd == userfault_fd ? -1 : fd, false);
    int result = REAL(close)(hidden(fd));
    closes_end(closing, result < 0 && errno == EBADF);
    schedule_point(RETURN_ADDRESS + 1);
    return result;
}

// If its descriptor is closed already, that was reported as a foreign close.
#define CLOSE_STREAM(name, is_directory)                                \
    DECLARE_REAL(name);                                                 \
    INTERCEPTOR(int, name, void *stream)                                \
    {                                                                   \
        schedule_point(RETURN_ADDRESS);                                 \
        int fd = stream_descriptor(stream, is_directory);               \
        struct closing closing = closes_begin(CALLER(#name), fd, true); \
        int result = REAL(name)(stream);                                \
        closes_end(closing, false);                                     \
        return result;                                                  \
    }

CLOSE_STREAM(fclose, false)
CLOSE_STREAM(pclose, false)
CLOSE_STREAM(closedir, true)

DECLARE_REAL(syscall);

// Programs make this system call where their glibc has no function for it.
static int close_in_kernel(unsigned first, unsigned last, int flags)
{
    return (int)REAL(syscall)(SYS_close_range, first, last, flags);
}

INTERCEPTOR(int, close_range, unsigned first, unsigned last, int flags)
{
    if (!(flags & CLOSE_RANGE_CLOEXEC))
        closes_note_range(first, last);
    unsigned ours = userfault_fd;
    if (userfault_fd < 0 || ours < first || ours > last)
        return close_in_kernel(first, last, flags);
    int result = first < ours ? close_in_kernel(first, ours - 1, flags) : 0;
    return result == 0 && ours < last ? close_in_kernel(ours + 1, last, flags) : result;
}

DECLARE_REAL(closefrom);
INTERCEPTOR(void, closefrom, int first)
{
    closes_note_range(first < 0 ? 0 : first, ~0U);
    // The move backend needs a newer kernel than close_range does.
    if (userfault_fd < 0 || intercepted_close_range(first < 0 ? 0 : first, ~0U, 0) < 0)
        REAL(closefrom)(first);
}

INLINE int after_copying(struct caller caller, int fd, int copy)
{
    descriptor_opened(caller, copy, NULL, fd);
    schedule_point(caller.frame[1]);
    return copy;
}

// Merely to copy a descriptor, even onto itself, is a way to ask whether it is open.
INLINE int after_redirecting(struct caller caller, int fd, int target, int result)
{
    if (result < 0 && fd != target)
        descriptor_check_failure(caller, fd);
    return after_copying(caller, fd, result);
}

DECLARE_REAL(dup);
INTERCEPTOR(int, dup, int fd)
{
    return after_copying(CALLER("dup"), fd, REAL(dup)(hidden(fd)));
}

DECLARE_REAL(dup2);
INTERCEPTOR(int, dup2, int fd, int target)
{
    int visible = hidden(fd);
    return after_redirecting(CALLER("dup2"), fd, target, REAL(dup2)(visible, vacated(target)));
}

DECLARE_REAL(dup3);
INTERCEPTOR(int, dup3, int fd, int target, int flags)
{
    int visible = hidden(fd);
    return after_redirecting(CALLER("dup3"), fd, target,
                             REAL(dup3)(visible, vacated(target), flags));
}

DECLARE_REAL(fcntl);
INTERCEPTOR(int, fcntl, int fd, int command, long argument)
{
    struct caller caller = CALLER("fcntl");
    int visible = hidden(fd);
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) {
        descriptor_unpark(vacated((int)argument));
        return after_copying(caller, fd, REAL(fcntl)(visible, command, argument));
    }
    int result = REAL(fcntl)(visible, command, argument);
    if (result == -1 && !fcntl_only_asks(command))
        descriptor_check_failure(caller, fd);
    return result;
}
INTERCEPTOR_ALIAS(fcntl64, fcntl);

DECLARE_REAL(fstat);
INTERCEPTOR(int, fstat, int fd, struct stat *status)
{
    check_range("fstat", ACCESS_WRITE, status, sizeof *status);
    return REAL(fstat)(hidden(fd), status);
}
INTERCEPTOR_ALIAS(fstat64, fstat);

// What a program calls instead if it was built with a glibc before 2.33.
DECLARE_REAL(__fxstat);
INTERCEPTOR(int, __fxstat, int layout, int fd, struct stat *status)
{
    check_range("fstat", ACCESS_WRITE, status, sizeof *status);
    return REAL(__fxstat)(layout, hidden(fd), status);
}
INTERCEPTOR_ALIAS(__fxstat64, __fxstat);

// Programs older than their libc's wrappers close and fork this way.
INTERCEPTOR(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
    bool forks = number == SYS_clone && !(a & CLONE_VM) && !b;
#ifdef SYS_fork
    forks |= number == SYS_fork;
    if (number == SYS_dup2)
        return intercepted_dup2((int)a, (int)b);
#endif
    // The heap and inserted checks must know of these too.
    calls_vacate_for_system_call(number, a, b);
    if (number == SYS_madvise)
        return pages_advise((void *)a, b, (int)c);
    if (number == SYS_mprotect)
        return pages_protect((void *)a, b, (int)c);
    if (number == SYS_dup3)
        return intercepted_dup3((int)a, (int)b, (int)c);
    if (number == SYS_close_range)
        return intercepted_close_range(a, b, (int)c);
    if (number == SYS_close) {
        int fd = hidden((int)a);
        closes_note_range(fd, fd);
        return REAL(syscall)(number, fd);
    }
    deadline end = deadline_of_system_call(number, (long[]){a, b, c, d, e, f});
    if (end)
        return WITH_DEADLINE(end, REAL(syscall)(number, a, b, c, d, e, f));
    if (!forks)
        return REAL(syscall)(number, a, b, c, d, e, f);
    long pid = REAL(syscall)(number, a, b, c, d, e, f);
    if (pid == 0)
        forks_adopt_child();
    return pid;
}
