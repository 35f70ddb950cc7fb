// A call that does nothing to a file would do no harm if its number had been reused. Programs make
// such calls to ask whether a descriptor is open, so one that fails is no use after close.
//
// Close-on-exec belongs to the number, not to the file, and is set in loops over every number.
#pragma once

#include "intercept/checks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

INLINE bool fcntl_only_asks(int command)
{
    switch (command) {
    case F_GETFD:
    case F_SETFD:
    case F_GETFL:
    case F_GETLEASE:
    case F_GETLK:
    case F_GETOWN:
    case F_GETOWN_EX:
    case F_GETPIPE_SZ:
    case F_GETSIG:
    case F_GET_SEALS:
    case F_OFD_GETLK:
        return true;
    default:
        return false;
    }
}

INLINE bool ioctl_only_asks(unsigned request)
{
    switch (request) {  // These are older than the bits that give a direction.
    case FIOCLEX:
    case FIONCLEX:
    case FIONREAD:
    case FIOQSIZE:
    case TCGETA:
    case TCGETS:
    case TIOCGETD:
    case TIOCGPGRP:
    case TIOCGSID:
    case TIOCGWINSZ:
    case TIOCMGET:
    case TIOCOUTQ:
        return true;
    default:
        return _IOC_DIR(request) == _IOC_READ;
    }
}

// Without a path, a call is about the descriptor itself.
INLINE bool path_is_given(const char *path)
{
    return safe_load_part(path, 1);
}
