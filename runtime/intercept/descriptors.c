// To the program, the move backend's descriptor is a number that is not open.
#include "base/real.h"
#include "heap/backend.h"
#include "intercept/checks.h"
#include "process/lifecycle.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel then gives its usual answer for a closed descriptor.
static int hidden(int fd)
{
    return fd == userfault_fd ? -1 : fd;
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
    return REAL(close)(hidden(fd));
}

DECLARE_REAL(close_range);
INTERCEPTOR(int, close_range, unsigned first, unsigned last, int flags)
{
    unsigned ours = userfault_fd;
    if (userfault_fd < 0 || ours < first || ours > last)
        return REAL(close_range)(first, last, flags);
    int result = first < ours ? REAL(close_range)(first, ours - 1, flags) : 0;
    return result == 0 && ours < last ? REAL(close_range)(ours + 1, last, flags) : result;
}

DECLARE_REAL(closefrom);
INTERCEPTOR(void, closefrom, int first)
{
    // The move backend needs a newer kernel than close_range does.
    if (userfault_fd < 0 || intercepted_close_range(first < 0 ? 0 : first, ~0U, 0) < 0)
        REAL(closefrom)(first);
}

DECLARE_REAL(dup);
INTERCEPTOR(int, dup, int fd)
{
    return REAL(dup)(hidden(fd));
}

DECLARE_REAL(dup2);
INTERCEPTOR(int, dup2, int fd, int target)
{
    fd = hidden(fd);
    return REAL(dup2)(fd, vacated(target));
}

DECLARE_REAL(dup3);
INTERCEPTOR(int, dup3, int fd, int target, int flags)
{
    fd = hidden(fd);
    return REAL(dup3)(fd, vacated(target), flags);
}

DECLARE_REAL(fcntl);
INTERCEPTOR(int, fcntl, int fd, int command, long argument)
{
    fd = hidden(fd);
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        vacated((int)argument);
    return REAL(fcntl)(fd, command, argument);
}
INTERCEPTOR_ALIAS(fcntl64, fcntl);

DECLARE_REAL(fstat);
INTERCEPTOR(int, fstat, int fd, struct stat *status)
{
    check_range("fstat", ACCESS_WRITE, status, sizeof *status);
    return REAL(fstat)(hidden(fd), status);
}
INTERCEPTOR_ALIAS(fstat64, fstat);

// Programs older than their libc's wrappers close and fork this way.
DECLARE_REAL(syscall);
INTERCEPTOR(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
    bool forks = number == SYS_clone && !(a & CLONE_VM) && !b;
#ifdef SYS_fork
    forks |= number == SYS_fork;
    if (number == SYS_dup2)
        return intercepted_dup2((int)a, (int)b);
#endif
    if (number == SYS_dup3)
        return intercepted_dup3((int)a, (int)b, (int)c);
    if (number == SYS_close_range)
        return intercepted_close_range(a, b, (int)c);
    if (!forks)
        return REAL(syscall)(number, number == SYS_close ? hidden((int)a) : a, b, c, d, e, f);
    long pid = REAL(syscall)(number, a, b, c, d, e, f);
    if (pid == 0)
        runtime_adopt_fork_child();
    return pid;
}
