#include "checkers/descriptors/parking.h"

#include "base/os.h"
#include "checkers/descriptors/table.h"
#include "session/session.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

// Few enough to keep the program's numbers within reach of select.
static int parked[128];
static unsigned parkings;

bool descriptor_is_parked(int fd)
{
    const struct descriptor_record *record =
        options.delays_handle_reuse ? descriptor_find(fd) : NULL;
    if (!record || !record->is_parked)
        return false;
    long flags = os(fcntl, fd, F_GETFL);  // it may have been replaced unseen
    return flags >= 0 && flags & O_PATH;
}

void descriptor_unpark(int fd)
{
    if (descriptor_is_parked(fd) && descriptors_are_tracked() &&
        __atomic_exchange_n(&descriptor_find(fd)->is_parked, false, __ATOMIC_ACQ_REL))
        os(close, fd);
}

static bool occupy(int fd)
{
    long placeholder = os(openat, AT_FDCWD, "/dev/null", O_PATH | O_CLOEXEC);
    if (placeholder < 0 || placeholder == fd)
        return placeholder == fd;
    long copy = os(fcntl, placeholder, F_DUPFD_CLOEXEC, fd);
    os(close, placeholder);
    if (copy >= 0 && copy != fd)  // another thread was quicker
        os(close, copy);
    return copy == fd;
}

void descriptor_park(int fd)
{
    if (!options.delays_handle_reuse || fd <= STDERR_FILENO)
        return;
    size_t room = smaller(COUNT_OF(parked), os_limit(RLIMIT_NOFILE) / 8);
    if (!room || !occupy(fd))
        return;
    descriptor_find(fd)->is_parked = true;
    int *oldest = &parked[add_atomically(&parkings, 1) % room];
    int evicted = __atomic_exchange_n(oldest, fd, __ATOMIC_ACQ_REL);
    if (evicted != fd)
        descriptor_unpark(evicted);
}
