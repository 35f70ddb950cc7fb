"""What a process tells the reporter about a misused lock or descriptor."""

from ctypes import Structure, c_char, c_uint8, c_uint16, c_uint32, c_uint64
from enum import IntEnum

MOST_LOCK_STEPS = 32


class Misuse(IntEnum):
    # The event's `records` is a DescriptorRecord.
    DOUBLE_CLOSE = 0
    USE_AFTER_CLOSE = 1
    FOREIGN_CLOSE = 2
    NEVER_CLOSED = 3
    # It is an array of LockStep: `record_count` of them, cut off at MOST_LOCK_STEPS.
    UNLOCK_NOT_HELD = 4
    REFUSED_RELOCK = 5
    DESTROY_HELD = 6
    FREE_HELD = 7
    EXIT_HOLDING = 8
    ORDER_CYCLE = 9
    WAIT_CYCLE = 10


class LockKind(IntEnum):
    MUTEX = 0
    READ = 1
    WRITE = 2
    SPIN = 3
    THREAD = 4  # which one waits for by joining it


class LockUse(Structure):
    _fields_ = (("lock", c_uint64), ("stack", c_uint32), ("kind", c_uint8))


class LockStep(Structure):
    """A thread that has one lock and asks for another. In a cycle, the next step has that one."""

    _fields_ = (
        ("held", LockUse),
        ("wanted", LockUse),
        ("thread", c_uint16),
        ("thread_is_gone", c_uint8),
    )


class DescriptorState(IntEnum):
    UNKNOWN = 0
    OPEN = 1
    CLOSED = 2


class DescriptorRecord(Structure):
    """The last that was seen of a number. Calls that are not intercepted can outdate it."""

    _fields_ = (
        ("stream", c_uint64),  # the FILE or DIR that owns it
        ("file_identity", c_uint64),  # only with --handle-leaks
        ("opened_stack", c_uint32),
        ("closed_stack", c_uint32),
        ("opener_pid", c_uint32),
        ("opened_thread", c_uint16),
        ("closed_thread", c_uint16),
        ("state", c_uint8),
        ("stream_is_directory", c_uint8),
        ("is_parked", c_uint8),  # closed, but a placeholder keeps the number from being reused
        ("name", c_char * 157),  # a path, or the like of "socket"
    )
